//! The driver and the public `Session`.

// What users hold.
mod agent;
mod call;
mod events;
mod follow;
mod handle;
mod hooks;
mod rehearsal;
mod remote;
mod source;
mod stored;
mod tool_call;
mod typed;

// The methods of a session.
mod branches;
mod durable;
mod edits;
mod methods;
mod owned_turn;
mod pin;
mod subagent;
mod transfer;
mod turn;
mod waiting;

// The I/O behind them.
mod attach;
mod chain;
mod clock;
mod closing;
mod core;
mod declared;
mod driver;
mod flight;
mod guard;
mod inbox;
mod intake;
mod lingering;
mod relay;
mod runner;
mod sink;
mod taint;
mod trace;
mod turn_spec;
mod validator;

pub use agent::Agent;
pub use call::Call;
#[cfg(fuzzing)]
pub(crate) use declared::plan;
pub use declared::{Bound, Declared, Dispatch, ToolFuture};
pub use events::{Events, OwnedEvents};
pub use follow::Follow;
pub use handle::Handle;
pub use hooks::{AnyHooks, Hooks};
pub use owned_turn::OwnedTurn;
pub use rehearsal::Rehearsal;
pub use remote::Remote;
pub use source::{Sources, ToolSource};
pub use stored::StoredSession;
pub use tool_call::{ToolCall, ToolResult};
pub use turn::{Turn, ValidatedTurn};
pub use typed::Session;
