//! Calls on a session or its handle, and the facts that they come to.

use std::sync::Arc;

use super::catalog::Catalog;
use super::status::Status;
use super::{calls, deploy, gate};
use crate::agent::declaration::tidy;
use crate::agent::plan::Plan;
use crate::agent::tool::Key;
use crate::api::is_blank;
use crate::content::Content;
use crate::eraser::Eraser;
use crate::model::Level;
use crate::state::{Fact, Gate, Ledger, Need, OpenCall, Phase, Profile, State, Terms};

#[derive(Clone, Debug)]
pub(crate) enum Change {
    Instruct(Arc<str>),
    Remind(Arc<str>),
    Steer(Content),
    Interrupt(Content),
    Compact,
    /// Offers or withdraws a tool.
    Tool(Key, bool),
    Effort(Level),
    Enter(&'static str),
    /// In billionths of a dollar.
    CostCap(Option<u64>),
    /// By id.
    Model(&'static str),
    UserId(String),
    Approve {
        id: String,
        /// Other arguments than those that are pending.
        input: Option<String>,
    },
    Supply {
        id: String,
        result: Result<Content, String>,
        /// When it was given, in milliseconds since 1970.
        at: u64,
    },
    Deny {
        id: String,
        why: String,
    },
    Cancel,
    /// Likewise, but only for the turn that was under way after so many starts.
    CancelStart(u64),
    /// One from a `Remote`, with the id of its letter.
    Letter(u64, Box<Change>),
    Profile(Arc<Profile>),
    /// Goes back to the end of so many turns.
    Rewind(usize),
    /// Gives up the input and the results that are unanswered.
    Retract,
    /// Gives up the system text that the next request would carry.
    RetractInstructions,
}

impl Change {
    /// What it comes to, whoever has sent it.
    pub fn opened(&self) -> &Self {
        if let Self::Letter(_, change) = self { change } else { self }
    }

    pub fn letter(&self) -> Option<u64> {
        if let Self::Letter(letter, _) = self { Some(*letter) } else { None }
    }

    /// The same without the text of `eraser`, if it is one that a handle can queue.
    pub fn without(mut self, eraser: &Eraser<'_>) -> Self {
        match &mut self {
            Self::Instruct(text) | Self::Remind(text) => *text = eraser.text(text).into(),
            Self::Steer(content)
            | Self::Interrupt(content)
            | Self::Supply { result: Ok(content), .. } => {
                content.map_text(|text| eraser.text(text))
            }
            Self::Supply { result: Err(why), .. } => *why = eraser.text(why),
            _ => {}
        }
        self
    }

    pub(super) fn commit(self, ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) {
        match self {
            Self::Instruct(text) | Self::Remind(text) if is_blank(&tidy(&text)) => {}
            Self::Instruct(text) => ledger.commit(Fact::Instructed(tidy(&text).into())),
            Self::Remind(text) => ledger.commit(Fact::Reminded(tidy(&text))),
            Self::Steer(input) | Self::Interrupt(input) => {
                let blocks = input.blocks();
                if blocks.is_empty() {
                    return;
                }
                let state = ledger.state();
                if state.phase.stopped_by().is_some() && Status::of(state, &[]) == Status::Idle {
                    // Nothing is left of the turn that has stopped, so these words begin a new one.
                    ledger.commit(Fact::Phase(Phase::Unknown));
                }
                ledger.commit(Fact::Input(blocks));
            }
            Self::Compact => ledger.edit_loop_state(|it| it.compact = true),
            Self::Tool(key, offered) => {
                ledger.edit_controls(|it| it.set_offered(plan, key, offered))
            }
            Self::Effort(level) => ledger.edit_controls(|it| it.effort = Some(level)),
            Self::Enter(mode) => ledger.edit_controls(|it| it.enter(plan, mode)),
            Self::CostCap(cap) => ledger.edit_loop_state(|it| it.cost_cap = cap),
            Self::Model(id) => {
                ledger.edit_loop_state(|it| it.switches = true);
                ledger.edit_controls(|it| it.model = Some(id.to_owned()));
            }
            Self::UserId(id) => {
                ledger.edit_loop_state(|it| it.user_id = Some(id).filter(|id| !is_blank(id)));
            }
            Self::Approve { id, input } => approve(ledger, plan, catalog, id, input),
            Self::Supply { id, result, at } => {
                calls::expire(ledger, plan, at);
                calls::supply(ledger, plan, catalog, id, result);
            }
            Self::Deny { id, why } => {
                let state = ledger.state();
                let Some(call) = state.calls.get(&id) else { return };
                let (why, tried) = match gate::need(plan, state, catalog, call) {
                    Some(Need::Approval) => {
                        (format!("A person denied this call. {why}"), call.has_started())
                    }
                    Some(Need::Result) => {
                        (format!("The call was started, and then given up. {why}"), false)
                    }
                    None => return,
                };
                calls::deny(ledger, plan, &id, &why, tried);
            }
            Self::Cancel => cancel_between_runs(ledger, plan, |phase| phase),
            // Whoever takes the session over does not know of it, and has to be told by `proceed`.
            Self::CancelStart(_) => {
                cancel_between_runs(ledger, plan, |_| Phase::CancelledWhileWaiting)
            }
            // It has to come as `Input::Letter`, to be recorded with its effects.
            Self::Letter(..) => {}
            Self::Profile(profile) if profile == ledger.state().profile => {}
            Self::Profile(profile) => ledger.commit(Fact::Profile(profile)),
            Self::Rewind(turns) => ledger.commit(Fact::Rewound(turns)),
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

fn approve(ledger: &mut Ledger, plan: &Plan, catalog: &Catalog, id: String, input: Option<String>) {
    let state = ledger.state();
    let is_gated =
        |call: &&OpenCall| gate::need(plan, state, catalog, call) == Some(Need::Approval);
    let Some(call) = state.calls.get(&id).filter(is_gated) else { return };
    if let Some(input) = input.filter(|input| input != call.input()) {
        let input = Some(input).filter(|input| *input != call.tool_use.input);
        // If the approval is lost to a crash, nothing else may let these arguments run.
        let gate = Some(call.terms.gate.clone()).filter(Gate::is_held).unwrap_or(Gate::Held(None));
        ledger.commit(Fact::Terms { id: id.clone(), terms: Terms { input, gate } });
    }
    ledger.commit(Fact::Approved(id));
}

/// A turn is not over while it waits for a person or has been left in the middle, so a
/// cancellation still reaches it. One that has ended is left alone.
fn cancel_between_runs(ledger: &mut Ledger, plan: &Plan, recorded: fn(Phase) -> Phase) {
    if let Some(phase) = phase_after_cancel(ledger.state()) {
        ledger.commit(Fact::Phase(recorded(phase)));
        calls::abandon(ledger, plan, "the turn was cancelled");
    }
}

/// Whether a cancellation would reach a turn.
pub(crate) fn can_cancel(state: &State) -> bool {
    phase_after_cancel(state).is_some()
}

fn phase_after_cancel(state: &State) -> Option<Phase> {
    let has_approval = state.calls.open().any(|call| call.is_approved());
    match state.phase {
        _ if state.is_idle() => None,
        _ if has_approval => Some(Phase::CancelledWhileWaiting),
        Phase::Waiting | Phase::Answered => Some(Phase::CancelledWhileWaiting),
        Phase::Running | Phase::Unknown => Some(Phase::Cancelled),
        Phase::Finished | Phase::Failed(_) | Phase::Cancelled | Phase::CancelledWhileWaiting => {
            None
        }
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
