//! What a session is: the sum of its facts.
//!
//! [`State`] changes only by applying a [`Fact`], live and on replay alike. Whatever affects a
//! later decision is in here, so that reopening a session changes nothing.

mod apply;
mod build;
mod calls;
mod chronicle;
mod controls;
mod cost_meter;
mod event;
mod event_json;
mod fact;
mod ledger;
mod message;
mod pending;
mod replay;
mod reply;
mod session;
mod snapshot;
pub(crate) mod story;
mod summary;

pub(crate) use build::Build;
pub use build::Drift;
pub(crate) use calls::{Awaited, Gate, OpenCall, Terms};
pub(crate) use chronicle::Chronicle;
pub use chronicle::StoredEvent;
pub(crate) use controls::Controls;
pub(crate) use cost_meter::{CostMeter, check_priced};
pub use event::Event;
pub(crate) use fact::{
    ContextSize, Fact, LoopState, Phase, Seal, SentBack, Thread, TurnOptions, TurnedDown,
};
pub(crate) use ledger::{Audience, Ledger};
pub use pending::{Need, PendingCall};
pub(crate) use reply::{Answer, Origin};
pub use reply::{Citation, Reply};
pub(crate) use session::State;
pub(crate) use summary::{Deadline, Summary, WaitingSummary};
