//! The loop's rules, without a socket, a store or a clock.

mod attempts;
mod order;
mod outages;
mod replay;
mod rig;
mod rounds;
mod summaries;
mod verdicts;
