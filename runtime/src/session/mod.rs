//! The driver and the public `Session`.

// What users hold.
mod agent;
mod call;
mod events;
mod handle;
mod instruction;
mod source;
mod stored;
mod typed;

// The methods of a session.
mod turn;

mod durable;
mod methods;
mod pin;
mod subagent;

// The I/O behind them.
mod attach;
mod closing;
mod core;
mod declared;
mod driver;
mod flight;
mod inbox;
mod lingering;
mod runner;
mod sink;
mod trace;

pub use agent::Agent;
pub use call::Call;
pub use declared::{Declared, Dispatch, ToolFuture};
pub use events::{Events, OwnedEvents};
pub use handle::Handle;
pub use instruction::{Instruction, IntoInstruction};
pub use source::ToolSource;
pub use stored::StoredSession;
pub use turn::{OwnedTurn, Turn};
pub use typed::Session;
