//! The loop, as a state machine without I/O.
//!
//! [`Machine`] takes each [`Input`], and hands out each [`Output`] in order. Its parts own their
//! state, and share only the ledger and the plan.

// The way in and out.
mod change;
mod course;
mod machine;
mod opening;
mod prefix;
mod protocol;
mod repair;
mod run;

// Tools.
mod calls;
mod catalog;
mod round;

// Requests and replies.
mod attempt;
mod billing;
mod failure;
mod fallback;
mod judge;
mod replies;
mod request;
mod sanitize;

// Summaries.
mod compactor;
mod summary;
mod trigger;

// Deploys, and what a turn has come to.
mod deploy;
mod status;

#[cfg(test)]
mod tests;

pub use calls::PendingCall;
pub(crate) use change::Change;
pub(crate) use machine::Machine;
pub(crate) use protocol::{CallResult, Goal, Input, Lane, Launch, Outcome, Output};
pub use status::Status;
