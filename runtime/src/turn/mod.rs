//! The loop, as a state machine without I/O.
//!
//! [`Machine`] takes each [`Input`], and hands out each [`Output`] in order. Its parts own their
//! state, and share only the ledger and the plan.

// The way in and out.
mod change;
mod course;
mod decision;
mod interruption;
mod letters;
mod machine;
mod opening;
mod prefix;
mod protocol;
mod repair;
mod run;
mod step;

// Tools.
mod calls;
mod catalog;
mod gate;
mod round;
mod taint;
mod vetting;
mod wait;

// Requests and replies.
mod attempt;
mod billing;
mod draft;
mod failure;
mod fallback;
mod judge;
mod replies;
mod request;
mod sanitize;
mod showing;

// Summaries.
mod compactor;
mod summary;
mod trigger;

// Deploys, and what a turn has come to.
mod deploy;
mod status;

#[cfg(test)]
mod tests;

pub(crate) use change::{Change, can_cancel};
pub use decision::{Decision, Review};
pub(crate) use letters::takes_result;
pub(crate) use machine::Machine;
pub(crate) use opening::cancelled;
pub(crate) use protocol::{
    Attendance, CallResult, Goal, Input, Lane, Launch, Outcome, Output, Ruling,
};
pub use status::Status;
