//! Declarations that are awkward but legal: they compile without a warning, and do what they say.

#![deny(warnings, missing_docs, missing_debug_implementations, unused_qualifications)]
#![deny(clippy::pedantic)]

pub mod agents;
mod answers;
mod dispatch;
mod harness;
pub mod hostile_scope;
mod keys;
mod schemas;
