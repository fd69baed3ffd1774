//! What a turn leaves for later, when the session is opened anew for each request.
//!
//! Most tests run three times: with a session that stays open, one that is closed between steps,
//! and one that is dropped. Each time the outcome has to be the same.

mod approvals;
// Shared with `turns`, which uses all of it.
#[allow(unused)]
#[path = "../turns/harness.rs"]
mod harness;
mod options;
mod site;
mod status;
mod stragglers;
mod summaries;
mod turned_down;
