//! A stored session under the running build: what it takes over, and what it cannot.

use super::catalog::Catalog;
use super::{prefix, taint};
use crate::agent::plan::Plan;
use crate::api::beta;
use crate::error::{Error, ErrorKind};
use crate::json;
use crate::model::{Feature, Model};
use crate::state::{Build, Fact, Ledger, Profile, State};
use crate::transcript::{Availability, History, Role, Tail};

/// Notes the running declaration, and moves the session to its model, mode and prefix where needed.
pub(super) fn record_build(ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) {
    let build = Build::of(plan);
    if ledger.state().build.as_ref() != Some(&build) {
        taint::note_deploy(ledger, plan);
        ledger.commit(Fact::Build(build));
    }
    let profile = &ledger.state().profile;
    if let Some(name) = plan.declaration.stored_name.filter(|_| profile.agent.is_none()) {
        let named = Profile { agent: Some(name.to_owned()), ..Profile::clone(profile) };
        ledger.commit(Fact::Profile(named.into()));
    }
    let is_gone = |id: &mut String| plan.models().all(|model| model.id() != id);
    ledger.edit_loop_state(|it| _ = it.chosen.take_if(is_gone));
    ledger.edit_controls(|it| {
        it.mode = it.mode(plan).map(|mode| mode.name.to_owned());
        it.model.take_if(is_gone);
    });
    prefix::adopt(ledger, catalog);
}

/// Fails where the running model cannot read the history, or cannot be told a difference by
/// appending.
pub(super) fn check_fit(plan: &Plan, state: &State, catalog: &Catalog) -> Result<(), Error> {
    let model = state.model(plan);
    obstacle(plan, state, catalog).map_or(Ok(()), |obstacle| {
        let message = format!(
            "`{}` cannot continue this session: {obstacle}; open it with the earlier \
             declaration, or `retract()` and `compact()` to carry a summary over to this one",
            model.id()
        );
        Err(Error::new(ErrorKind::Drift, message))
    })
}

/// What `model` could not read in the history, with `tail` behind it.
pub(super) fn unreadable(
    plan: &Plan,
    model: &Model,
    history: &History,
    tail: &Tail,
) -> Option<&'static str> {
    let features = plan.shared_features(model);
    let lacks = |feature| features.lacks(feature);
    let holds = |beta| history.betas().contains(beta) || tail.betas.contains(&beta);
    let has_system =
        || !tail.system.is_empty() || history.entries().iter().any(|e| e.role == Role::System);
    let kinds = [
        (!plan.moves_effort(model) && holds(beta::MESSAGE_EFFORT), "changes of effort"),
        (lacks(Feature::ToolChanges) && holds(beta::TOOL_CHANGES), "tool changes"),
        (lacks(Feature::ToolDefinitions) && history.defines_tools(), "definitions of tools"),
        (lacks(Feature::SignedCompaction) && holds(beta::SIGNED_COMPACTION), "summaries"),
        (lacks(Feature::ThresholdCompaction) && holds(beta::THRESHOLD_COMPACTION), "summaries"),
        (
            lacks(Feature::AsyncTools) && history.can_wait() && !history.is_unbound(),
            "the wait tool",
        ),
        (lacks(Feature::SystemMessages) && has_system(), "system messages"),
    ];
    kinds.into_iter().find_map(|(unreadable, what)| unreadable.then_some(what))
}

fn obstacle(plan: &Plan, state: &State, catalog: &Catalog) -> Option<String> {
    let history = &state.history;
    if let Some(what) = unreadable(plan, &state.model(plan), history, &Tail::default()) {
        return Some(format!(
            "its history holds {what}, which it or a fallback does not take here"
        ));
    }
    if history.is_unbound() {
        return None;
    }
    plan.tools.iter().find_map(|tool| {
        let (name, known) = (&tool.name, history.announced().tools.get(&tool.name));
        let other = known.filter(|known| known.definition != tool.definition);
        if other.is_some_and(|other| json::kind(&other.definition) != json::kind(&tool.definition))
        {
            return Some(format!("the tool `{name}` has become a tool of another type"));
        }
        let is_held_back = state.controls.availability(plan, tool) == Availability::Withheld;
        if is_held_back && known.is_some() && other.is_none() {
            return None;
        }
        catalog.obstacle(state, tool).map(|obstacle| format!("the tool `{name}` {obstacle}"))
    })
}
