//! Claude agents whose conversation can only grow.

#![deny(missing_docs)]

mod agent;
mod content;
mod model;
mod session;
#[cfg(feature = "sim")]
pub mod sim;

#[doc(hidden)]
#[path = "macro_support.rs"]
pub mod __private;

pub use agent::handles::{Effort, Mode, Tool};
pub use agent::result::Json;
pub use agent::server::ServerTool;
pub use content::Content;
pub use indelible_macros::{agent, session, tool};
pub use model::Model;
pub use session::call::Call;
pub use session::source::{BoxError, BoxFuture, DynamicTool, ToolSource};
