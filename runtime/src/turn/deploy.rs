//! A stored session under the running build: what it takes over, and what it cannot.

use std::sync::Arc;

use crate::agent::plan::Plan;
use crate::api::beta;
use crate::error::{Error, ErrorKind};
use crate::json::Object;
use crate::model::{Feature, Model};
use crate::state::{Build, Fact, Ledger, State};
use crate::transcript::{Epoch, History, Role, Tail, ToolStatus};

/// Notes the running declaration, and moves the session to its mode and prefix where needed.
pub(super) fn record_build(ledger: &mut Ledger, plan: &Plan) {
    let build = Build::of(plan);
    if ledger.state().build.as_ref() != Some(&build) {
        ledger.commit(Fact::Build(build));
    }
    ledger.edit_controls(|it| it.mode = it.mode(plan).map(|mode| mode.name.to_owned()));
    adopt_prefix(ledger, plan);
}

/// Makes the running build's prefix the session's, while nothing is bound to another.
pub(super) fn adopt_prefix(ledger: &mut Ledger, plan: &Plan) {
    let history = &ledger.state().history;
    if history.is_unbound() && *history.prefix() != plan.prefix {
        let prefix = Some(Arc::clone(&plan.prefix));
        ledger.commit(Fact::Epoch(Epoch { prefix, ..history.keeping(0..history.len()) }));
    }
}

/// Fails where the running model cannot read the history, or cannot be told a difference by
/// appending.
pub(super) fn check_fit(plan: &Plan, state: &State) -> Result<(), Error> {
    let model = state.model(plan);
    obstacle(plan, &model, &state.history).map_or(Ok(()), |obstacle| {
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
    let lacks = |feature| !features.has(feature);
    let holds = |beta| history.betas().contains(beta) || tail.betas.contains(&beta);
    let has_system =
        || !tail.system.is_empty() || history.entries().iter().any(|e| e.role == Role::System);
    let kinds = [
        (!plan.moves_effort(model) && holds(beta::MESSAGE_EFFORT), "changes of effort"),
        (lacks(Feature::ToolChanges) && holds(beta::TOOL_CHANGES), "tool changes"),
        (lacks(Feature::SignedCompaction) && holds(beta::SIGNED_COMPACTION), "summaries"),
        (lacks(Feature::ThresholdCompaction) && holds(beta::THRESHOLD_COMPACTION), "summaries"),
        (lacks(Feature::SystemMessages) && has_system(), "system messages"),
    ];
    kinds.into_iter().find_map(|(unreadable, what)| unreadable.then_some(what))
}

fn obstacle(plan: &Plan, model: &Model, history: &History) -> Option<String> {
    if let Some(what) = unreadable(plan, model, history, &Tail::default()) {
        return Some(format!("its history holds {what}, which it or a fallback does not take"));
    }
    if history.is_unbound() {
        return None;
    }
    let changes_tools = plan.shared_features(model).has(Feature::ToolChanges);
    plan.tools.iter().find_map(|tool| {
        let (name, known) = (&tool.name, history.announced().tools.get(&tool.name));
        let same = known.is_some_and(|known| known.definition == tool.definition);
        let hidden = known.is_some_and(|known| known.status == ToolStatus::Hidden);
        let kind = |definition| Object::of(definition).kind();
        if !changes_tools && (!same || hidden && !tool.searchable) {
            Some(format!("the tool `{name}` is new to it, and the model takes no tool changes"))
        } else if !same && known.is_some_and(|k| kind(&k.definition) != kind(&tool.definition)) {
            Some(format!("the tool `{name}` has become a tool of another type"))
        } else {
            None
        }
    })
}
