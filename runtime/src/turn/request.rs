//! Deciding what a request holds.

use super::catalog::{Catalog, Obstacle};
use super::trigger;
use crate::agent::declaration::{Cache, Declaration, OnMismatch, Speed, Thinking, tidy};
use crate::agent::plan::Plan;
use crate::model::{Feature, Model};
use crate::state::{Ledger, State};
use crate::transcript::{Channels, Desired, DesiredTool, ModeText, Tail};
use crate::wire::{Purpose, RequestSpec};

/// The whole history, with what waits behind it. Every call must have its result.
///
/// `opens_run` is whether no reply has been sealed since the turn was begun or taken up again.
pub(super) fn next(
    plan: &Plan,
    state: &State,
    catalog: &Catalog,
    purpose: Purpose,
    opens_run: bool,
) -> RequestSpec {
    let features = plan.shared_features(&state.model(plan));
    let channels = Channels {
        system_messages: features.has(Feature::SystemMessages),
        tool_changes: features.has(Feature::ToolChanges),
        restating: state.fresh,
        results_only: is_called_by_code(state),
        late_results_apart: !features.has(Feature::LateResultsWithInput),
    };
    let schema = schema_reminder(plan, state)
        .filter(|_| purpose == Purpose::Turn && (opens_run || state.fresh));
    let desired = desired(plan, state, catalog, schema);
    let tail = state.outbox.place(&state.history, state.calls.late().count(), &desired, channels);
    with_tail(plan, state, purpose, tail)
}

/// The whole history under the session's settings, with `tail` behind it.
pub(super) fn with_tail(plan: &Plan, state: &State, purpose: Purpose, tail: Tail) -> RequestSpec {
    let (model, in_turn) = (state.model(plan), purpose == Purpose::Turn);
    // Where messages can move the effort, the top level stays put for the sake of the cache.
    let (stored, desired) = (state.history.prefix().effort, state.controls.effort(plan));
    let stays = plan.moves_effort(&model) && desired.is_some();
    RequestSpec {
        purpose,
        model,
        shaped_for: model,
        history: None,
        messages: state.history.len(),
        results: true,
        tail,
        effort: if stays { stored } else { desired },
        drop_block: match plan.declaration.on_mismatch {
            OnMismatch::Recover => state.loop_state.drop_block,
            choice => choice == OnMismatch::DropBlock,
        },
        no_tools: in_turn && state.options.no_tools,
        format: state.options.format.clone().filter(|_| in_turn),
        fast: is_fast(plan, &model),
        cached_as: cached_as(plan, &model),
        threshold: trigger::for_server(plan, state, in_turn),
        focused: None,
        is_fallback: false,
        credit: None,
        continued: Vec::new(),
    }
}

fn cached_as(plan: &Plan, model: &Model) -> Option<u32> {
    let Declaration { thinking, task_budget, cache, .. } = *plan.declaration;
    let thinking = match thinking {
        Thinking::Default => 0,
        Thinking::Off => 1,
        Thinking::Budget(tokens) => tokens,
    };
    let task_budget = task_budget.filter(|_| plan.features(model).has(Feature::TaskBudget));
    let settings = [thinking, task_budget.unwrap_or(0)].map(u32::to_le_bytes);
    (cache != Cache::Off).then(|| crc32fast::hash(settings.as_flattened()))
}

/// Moves to the model that has been chosen, if the next request carries input. That also ends a
/// fallback.
pub(super) fn switch_model(ledger: &mut Ledger) {
    let state = ledger.state();
    let carries_input = !state.outbox.inputs.is_empty()
        && state.history.position().is_settled()
        && !is_called_by_code(state);
    if state.loop_state.switches && carries_input {
        let chosen = state.controls.model.clone();
        ledger.edit_loop_state(|it| (it.chosen, it.switches, it.model) = (chosen, false, None));
    }
}

fn is_called_by_code(state: &State) -> bool {
    state.calls.all().iter().any(|call| call.tool_use.programmatic)
}

pub(super) fn is_fast(plan: &Plan, model: &Model) -> bool {
    plan.declaration.speed != Speed::Standard && plan.features(model).has(Feature::Fast)
}

fn desired<'a>(
    plan: &'a Plan,
    state: &'a State,
    catalog: &'a Catalog,
    schema: Option<String>,
) -> Desired<'a> {
    let (controls, mode) = (&state.controls, state.controls.mode(plan));
    let tools = catalog.tools().filter_map(|tool| {
        let definition = match catalog.obstacle(state, tool) {
            None => &tool.definition,
            Some(Obstacle::Changed) => &state.history.announced().tools.get(&tool.name)?.definition,
            Some(Obstacle::New) => return None,
        };
        let availability = controls.availability(plan, tool);
        Some(DesiredTool { name: &tool.name, definition, availability })
    });
    let reminders = plan.declaration.remind.into_iter().chain(mode.and_then(|mode| mode.remind));
    Desired {
        system: &plan.system,
        tools: tools.collect(),
        effort: controls.effort(plan).filter(|_| plan.moves_effort(&state.model(plan))),
        mode: mode.and_then(|mode| {
            Some(ModeText { name: mode.name.to_owned(), instruct: tidy(mode.instruct?) })
        }),
        texts: catalog.texts(),
        instructions: &state.instructions,
        feedback: state.loop_state.sent_back.feedback.as_deref(),
        reminders: reminders.map(tidy).collect(),
        passing: state.loop_state.sent_back.demands.iter().cloned().chain(schema).collect(),
    }
}

/// A plain server cannot enforce a schema, so the model is asked to keep to it.
fn schema_reminder(plan: &Plan, state: &State) -> Option<String> {
    let schema = &state.options.format.as_ref()?.fitted.json;
    let enforces = plan.features(&state.model(plan)).has(Feature::Betas);
    (!enforces).then(|| format!("Give your final answer as JSON alone, in this schema: {schema}"))
}
