//! What a session is: the sum of its facts.
//!
//! [`State`] changes only by applying a [`Fact`], live and on replay alike. Whatever affects a
//! later decision is in here, so that reopening a session changes nothing.

mod apply;
mod branch;
mod build;
mod calls;
mod chronicle;
mod controls;
mod cost_meter;
mod erasure;
mod event;
mod event_json;
mod fact;
mod ledger;
mod message;
mod pending;
mod profile;
mod replay;
mod reply;
mod session;
mod snapshot;
pub(crate) mod story;
mod summary;

pub(crate) use apply::REMEMBERED_LETTERS;
pub(crate) use build::Build;
pub use build::Drift;
pub(crate) use calls::{Awaited, Gate, OpenCall, Terms};
pub(crate) use chronicle::Chronicle;
pub use chronicle::StoredEvent;
pub(crate) use controls::Controls;
pub(crate) use cost_meter::{CostMeter, check_priced};
pub use event::Event;
pub(crate) use fact::{
    ContextSize, Counts, Fact, LoopState, Phase, Receipt, Seal, SentBack, Submission, Thread,
    Tries, TurnOptions, TurnedDown,
};
pub(crate) use ledger::{Audience, Ledger};
pub use pending::{Need, PendingCall};
pub(crate) use profile::{Profile, check_label};
pub(crate) use reply::{Answer, Origin};
pub use reply::{Citation, Reply};
pub(crate) use session::State;
pub(crate) use summary::{Deadline, Summary, WaitingSummary};
