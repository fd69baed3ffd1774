//! Whole sessions against the simulator: the loop, its failures, and the changes that append.
//!
//! The simulator fails any test in which it rejects a request or meets stale thinking, so every
//! test here also shows that all of its requests were valid.

mod approvals;
mod binding;
mod cache;
mod calls;
mod cancelling;
mod changes;
mod errors;
mod forks;
mod framing;
mod harness;
mod models;
mod modes;
mod pin;
mod repairs;
mod replies;
mod requests;
mod retracting;
mod retries;
mod steering;
mod stops;
mod streams;
mod wordings;
