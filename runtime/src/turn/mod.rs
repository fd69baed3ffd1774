//! The loop, as a state machine without I/O.
//!
//! [`State`] changes only by applying a [`Fact`], live and on replay alike. [`Machine`] decides
//! which facts follow from what the driver reports, and what the driver is to do next.

mod answer;
mod calls;
mod compaction;
mod draft;
mod drift;
mod event;
mod fact;
mod failure;
mod fallback;
mod machine;
mod plan;
mod reply;
mod sanitize;
mod seal;
mod settings;
mod snapshot;
mod state;

pub(crate) use answer::{INVALID_INPUT, Response, Step};
pub(crate) use calls::Launch;
pub use calls::PendingCall;
pub(crate) use draft::{Draft, Purpose};
pub(crate) use drift::Build;
pub use drift::Drift;
pub use event::Event;
pub(crate) use fact::{ContextSize, Controls, Fact, LoopState, Seal};
pub(crate) use machine::{Action, Goal, Machine, Options, Outcome};
pub(crate) use plan::Plan;
pub use reply::{Citation, Reply};
pub(crate) use settings::Change;
pub(crate) use state::State;
