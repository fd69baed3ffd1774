//! When a history is due for a summary, and in which form.

use crate::agent::declaration::Form;
use crate::agent::plan::Plan;
use crate::api::beta;
use crate::model::Feature;
use crate::state::{Deadline, Ledger, LoopState, State};
use crate::transcript::{Next, estimate_tokens};

const DEFAULT_AT: u32 = 150_000;
/// A trigger that no context reaches. The edit has to stay while the history holds its block.
const NEVER: u64 = 1_000_000;
/// How many replies the turn gets ahead of a summary in the background.
const LEAD: usize = 4;

/// The declared form, unless the model or the history rules it out.
pub(super) fn form(plan: &Plan, state: &State) -> Option<Form> {
    let declared = plan.declaration.compact?.form;
    Some(if is_possible(plan, state, declared) { declared } else { Form::Client })
}

/// The server's two forms each need a feature, and do not mix.
pub(super) fn is_possible(plan: &Plan, state: &State, form: Form) -> bool {
    let (feature, rival) = match form {
        // The API signs no summary of a history in which a call has run in the background.
        Form::Signed if state.history.can_wait() => return false,
        Form::Threshold => (Feature::ThresholdCompaction, beta::SIGNED_COMPACTION),
        Form::Signed => (Feature::SignedCompaction, beta::THRESHOLD_COMPACTION),
        Form::Client => return true,
    };
    plan.shared_features(&state.model(plan)).has(feature) && !state.history.betas().contains(rival)
}

/// The size of context, in tokens, that is to be summarised.
pub(super) fn at(plan: &Plan, state: &State) -> u64 {
    let declared = plan.declaration.compact.and_then(|compact| compact.at);
    declared.unwrap_or(DEFAULT_AT.min(state.model(plan).context_window / 4 * 3)).into()
}

/// The size of the next request: as last measured, plus an estimate for what has come since.
pub(super) fn context(state: &State) -> u64 {
    let waiting = state.unsealed();
    state.size.context.saturating_add(waiting.map(|block| estimate_tokens(block.json())).sum())
}

/// Likewise, but with an estimate for an epoch that no reply has measured yet.
pub(super) fn estimate(state: &State) -> u64 {
    let unmeasured = (state.size.context == 0).then(|| state.history.all_tokens());
    context(state).saturating_add(unmeasured.unwrap_or(0))
}

/// Whether the client is to ask for a summary of its own accord.
pub(super) fn is_reached(plan: &Plan, state: &State) -> bool {
    form(plan, state).zip(next(plan, state)).is_some_and(|(form, trigger)| {
        form != Form::Threshold && context(state) >= trigger || is_heavy(plan, state)
    })
}

/// Whether requests come close to the platform's limit in bytes, which images do long before they
/// fill the context. It takes a history that is worth summarising.
pub(super) fn is_heavy(plan: &Plan, state: &State) -> bool {
    let (eighth, history) = (plan.service.max_body / 8, &state.history);
    history.bytes(0..history.len()) >= eighth && bytes_from(state, 0) >= eighth * 6
}

/// The size in bytes of the messages from number `from` on, and of what waits behind them.
pub(super) fn bytes_from(state: &State, from: usize) -> usize {
    let waiting = state.unsealed().map(|it| it.json().len());
    state.history.bytes(from..state.history.len()) + waiting.sum::<usize>()
}

/// The trigger that a request carries for the server's compaction.
pub(super) fn for_server(plan: &Plan, state: &State, in_turn: bool) -> Option<u64> {
    let declared = form(plan, state) == Some(Form::Threshold);
    let held = state.history.betas().contains(beta::THRESHOLD_COMPACTION);
    (declared || held).then(|| next(plan, state).filter(|_| declared && in_turn).unwrap_or(NEVER))
}

fn next(plan: &Plan, state: &State) -> Option<u64> {
    let LoopState { awaits_measurement, baseline, .. } = state.loop_state;
    let at = at(plan, state);
    (!awaits_measurement).then(|| at.max(baseline.saturating_add(at / 4)))
}

/// The deadline of a summary that begins in the background now: a few replies on, or sooner if
/// half of the room that is left in the window has been used.
pub(super) fn deadline(plan: &Plan, state: &State) -> Deadline {
    let context = context(state);
    let left = u64::from(state.model(plan).context_window).saturating_sub(context);
    Deadline { replies: state.history.replies() + LEAD, context: context + left / 2 }
}

pub(super) fn has_passed(deadline: Deadline, plan: &Plan, state: &State) -> bool {
    context(state) >= deadline.context
        || state.history.replies() >= deadline.replies
        || is_heavy(plan, state)
}

/// No summary is attempted until a reply has measured the context, and that has grown.
pub(super) fn await_measurement(ledger: &mut Ledger) {
    ledger.edit_loop_state(|it| it.awaits_measurement = true);
}

pub(super) fn measured(ledger: &mut Ledger, context: u64) {
    if ledger.state().loop_state.awaits_measurement {
        ledger.edit_loop_state(|it| (it.awaits_measurement, it.baseline) = (false, context));
    }
}

/// The server counts a task's budget from the history, so a rewrite has to carry the count.
pub(super) fn carry_budget(ledger: &mut Ledger, plan: &Plan) {
    let state = ledger.state();
    if plan.declaration.task_budget.is_some() && state.history.position().next != Next::Rest {
        let used = state.size.task;
        ledger.edit_loop_state(|it| it.budget_used = Some(used));
    }
}
