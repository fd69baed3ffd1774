//! Calls on a session or its handle, and the facts that they come to.

use std::sync::Arc;

use super::catalog::Catalog;
use super::{calls, deploy};
use crate::agent::declaration::tidy;
use crate::agent::plan::Plan;
use crate::agent::tool::Key;
use crate::api::is_blank;
use crate::content::Content;
use crate::model::Level;
use crate::state::{Fact, Ledger, Phase, State};

#[derive(Clone, Debug)]
pub(crate) enum Change {
    Instruct(Arc<str>),
    Remind(Arc<str>),
    Steer(Content),
    Compact,
    /// Offers or withdraws a tool.
    Tool(Key, bool),
    Effort(Level),
    Enter(&'static str),
    /// In billionths of a dollar.
    CostCap(Option<u64>),
    Approve(String),
    Deny {
        id: String,
        why: String,
    },
    Cancel,
    /// Gives up the input and the results that are unanswered.
    Retract,
    /// Gives up the system text that the next request would carry.
    RetractInstructions,
}

impl Change {
    pub(super) fn commit(self, ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) {
        match self {
            Self::Instruct(text) | Self::Remind(text) if is_blank(&tidy(&text)) => {}
            Self::Instruct(text) => ledger.commit(Fact::Instructed(tidy(&text).into())),
            Self::Remind(text) => ledger.commit(Fact::Reminded(tidy(&text))),
            Self::Steer(input) => {
                let blocks = input.blocks();
                if !blocks.is_empty() {
                    ledger.commit(Fact::Input(blocks));
                }
            }
            Self::Compact => ledger.edit_loop_state(|it| it.compact = true),
            Self::Tool(key, offered) => {
                ledger.edit_controls(|it| it.set_offered(plan, key, offered))
            }
            Self::Effort(level) => ledger.edit_controls(|it| it.effort = Some(level)),
            Self::Enter(mode) => ledger.edit_controls(|it| it.enter(plan, mode)),
            Self::CostCap(cap) => ledger.edit_loop_state(|it| it.cost_cap = cap),
            Self::Approve(id) | Self::Deny { id, .. }
                if !calls::is_gated(ledger.state(), catalog, &id) => {}
            Self::Approve(id) => ledger.commit(Fact::Approved(id)),
            Self::Deny { id, why } => {
                calls::answer(ledger, plan, &id, Err(format!("A person denied this call. {why}")));
            }
            Self::Cancel => cancel_between_runs(ledger, plan),
            Self::Retract => retract(ledger, plan, catalog),
            Self::RetractInstructions => {
                let state = ledger.state();
                if !state.unstated_instructions().is_empty() {
                    ledger.commit(Fact::InstructionsKept(state.history.announced().instructed()));
                }
            }
        }
    }
}

/// A turn is not over while it waits for a person or has been left in the middle, so a
/// cancellation still reaches it. One that has ended is left alone.
fn cancel_between_runs(ledger: &mut Ledger, plan: &Plan) {
    if let Some(phase) = phase_after_cancel(ledger.state()) {
        ledger.commit(Fact::Phase(phase));
        calls::abandon(ledger, plan, "the turn was cancelled");
    }
}

fn phase_after_cancel(state: &State) -> Option<Phase> {
    let has_approval = state.calls.unanswered().any(|call| call.is_approved());
    match state.phase {
        _ if state.is_idle() => None,
        _ if has_approval => Some(Phase::CancelledWhileWaiting),
        Phase::AwaitingApproval => Some(Phase::CancelledWhileWaiting),
        Phase::Running | Phase::Unknown => Some(Phase::Cancelled),
        Phase::Finished | Phase::Failed | Phase::Cancelled | Phase::CancelledWhileWaiting => None,
    }
}

fn retract(ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) {
    let state = ledger.state();
    let is_stuck = state.turned_down.is_some() || deploy::check_fit(plan, state, catalog).is_err();
    if is_stuck && !state.history.position().is_settled() {
        // Nothing may be added to an open server call, so the only way on is back.
        ledger.commit(Fact::Epoch(state.history.ahead_of_server_call()));
        ledger.set_turned_down(None);
    }
    calls::retract_results(ledger, plan);
    ledger.drop_input(ledger.state().outbox.inputs.len());
}
