//! What a session is waiting for.

use serde::{Deserialize, Serialize};

use super::wait;
use crate::state::{Need, PendingCall, Phase, State};

/// What a session needs next: see [`Session::status`](crate::Session::status) and
/// [`Query`](crate::Query). It serializes as its name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The last turn is over, and nothing is due.
    Idle,
    /// A call waits for a person.
    AwaitingApproval,
    /// No call waits for a person, and one waits for its result: see [`Later`](crate::Later).
    AwaitingResult,
    /// The last turn was cancelled or has failed. It should not be resumed unasked.
    Stopped,
    /// Work is due, and `proceed()` does it: after a crash, a dropped turn, an answer to a call,
    /// or input or a result that has come after a finished turn. It may only have an answer to hand over.
    Interrupted,
    /// Work is due, and somebody holds the session. Only a query gives this.
    Running,
}

impl Status {
    pub(crate) fn of(state: &State, pending: &[PendingCall]) -> Self {
        let status = Self::unless_pending(state);
        // Beside the calls that wait there may be others, which no run has seen to yet.
        let unanswered = state.calls.unanswered().filter(|call| !state.is_wait(call)).count();
        let has_others = unanswered > pending.iter().filter(|call| !call.is_detached).count();
        if has_others && matches!(state.phase, Phase::Unknown | Phase::Running | Phase::Answered) {
            return status;
        }
        // A result for a call in the background holds nothing up.
        let is_awaited = |call: &PendingCall| !call.is_detached || status == Self::Idle;
        match pending.iter().any(|call| call.needs() == Need::Approval) {
            true => Self::AwaitingApproval,
            false if pending.iter().any(is_awaited) => Self::AwaitingResult,
            false => status,
        }
    }

    fn unless_pending(state: &State) -> Self {
        match state.phase {
            Phase::Finished if state.undelivered.is_some() => Self::Interrupted,
            _ if state.is_idle() && state.undelivered.is_none() => Self::Idle,
            Phase::Finished if !state.has_news() => Self::Idle,
            Phase::Waiting | Phase::Answered if wait::is_held(state) => Self::AwaitingResult,
            Phase::Failed(_) | Phase::Cancelled | Phase::CancelledWhileWaiting => Self::Stopped,
            Phase::Unknown
            | Phase::Running
            | Phase::Waiting
            | Phase::Answered
            | Phase::Finished => Self::Interrupted,
        }
    }
}
