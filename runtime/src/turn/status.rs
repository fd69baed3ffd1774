//! What a session is waiting for.

use super::wait;
use crate::state::{Phase, State};

/// What a session needs next: see [`Session::status`](crate::Session::status).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
}

impl Status {
    /// The status of a session that no pending call holds up.
    pub(super) fn of(state: &State) -> Self {
        match state.phase {
            Phase::Finished if state.undelivered.is_some() => Self::Interrupted,
            _ if state.is_idle() && state.undelivered.is_none() => Self::Idle,
            Phase::Finished if !state.has_news() => Self::Idle,
            Phase::Waiting if wait::is_held(state) => Self::AwaitingResult,
            Phase::Failed | Phase::Cancelled | Phase::CancelledWhileWaiting => Self::Stopped,
            Phase::Unknown | Phase::Running | Phase::Waiting | Phase::Finished => Self::Interrupted,
        }
    }
}
