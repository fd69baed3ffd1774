//! Claude agents whose conversation can only grow.
//!
//! Current Claude models sign their thinking against the system prompt, the tools and all earlier
//! messages. Edit any of them and the request fails, or the reasoning and the prompt cache are
//! lost. Here they are declared once, at compile time; an edit does not compile, and each reason
//! for one has an operation that appends.
//!
//! ```
//! use indelible::prelude::*;
//! use indelible::sim::{Answer, Simulator};
//!
//! #[agent(
//!     model = "claude-opus-5-5",
//!     system = "You look after a warehouse.",
//!     tools(self.stock, self.reorder(deferred)),
//!     effort(high, allow(low)),
//! )]
//! struct Clerk;
//!
//! impl Clerk {
//!     /// Tells how many of an item are in stock.
//!     #[tool]
//!     async fn stock(&self, item: &str) -> String {
//!         format!("3 of {item}")
//!     }
//!
//!     /// Orders more of an item.
//!     #[tool]
//!     async fn reorder(&self, item: &str, count: u32) -> String {
//!         format!("ordered {count} of {item}")
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), indelible::Error> {
//! // A script stands in for the model. For the real one, use `Client::from_env()?`.
//! let sim = Simulator::start([
//!     Answer::call("stock", r#"{"item": "bolt"}"#),
//!     Answer::text("Three are left."),
//!     Answer::call("reorder", r#"{"item": "bolt", "count": 100}"#),
//!     Answer::text("Ordered."),
//! ]);
//! let mut chat = Clerk.start(&sim.client());
//! assert_eq!(chat.ask("How many bolts?").await?.text(), "Three are left.");
//!
//! chat.offer(Clerk::TOOLS.reorder);
//! chat.set_effort(Clerk::EFFORT.low);
//! assert_eq!(chat.ask("Get 100 more.").await?.text(), "Ordered.");
//! # Ok(())
//! # }
//! ```
//!
//! Start with [`#[agent]`](macro@agent) and [`#[tool]`](macro@tool), then [`Session`].
//!
//! | Feature | Adds |
//! |---|---|
//! | `sim` | The Messages API on loopback, for tests |
//! | `mcp` | Tools from MCP servers |
//! | `postgres` | Sessions in PostgreSQL |
//! | `contract` | The checks for a store of your own |
//! | `bedrock`, `vertex` | Amazon Bedrock and Google Vertex AI |
//! | `cli` | The `indelible` command |

#![deny(missing_docs)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod agent;
mod api;
mod client;
mod content;
#[cfg(feature = "contract")]
pub mod contract;
mod eraser;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
mod journal;
mod json;
#[cfg(feature = "mcp")]
pub mod mcp;
mod media;
mod model;
mod session;
#[cfg(feature = "sim")]
pub mod sim;
mod state;
mod transcript;
mod turn;
mod usage;
mod wire;

#[doc(hidden)]
#[path = "macro_support.rs"]
pub mod __private;

pub use agent::client_tool::ClientTool;
pub use agent::handles::{Effort, Mode, ModelChoice, Tool};
pub use agent::instruction::{Instruction, IntoInstruction};
pub use agent::result::{IntoToolResult, Json, Later};
pub use agent::server::ServerTool;
pub use agent::tool::DynamicTool;
pub use api::Refusal;
pub use client::{Client, ClientBuilder, Token, Upload};
pub use content::{Content, SearchResult};
pub use error::{BoxError, Error, ErrorKind};
/// The keys fix everything that a conversation's prefix depends on, and the compiler checks them
/// against the model. The struct gains [`Agent`], and the constants `TOOLS`, `EFFORT` and `MODES`
/// with one field for each declared name. With `model(…)` it also gains `MODELS`.
///
/// ```
/// #[indelible::agent(
///     model = "claude-opus-5-5",
///     system = "You review patches.",
///     effort(high, allow(low)),
///     modes(review, summary(effort = low, instruct = "Sum up in three lines.")),
/// )]
/// struct Reviewer;
///
/// assert_eq!(Reviewer::MODES.get("summary"), Some(Reviewer::MODES.summary));
/// ```
///
/// | Topic | Keys |
/// |---|---|
/// | Required | `model = …` or `model(first, allow(others…))`, `system` |
/// | Run time | `context(name = value, …)`, `situation(name = value, …)`, `hooks(self, self.field, …)` |
/// | Tools | `tools(self.method(flags…), self.field.*, function, server(…), dynamic(…))` |
/// | Their flags | `deferred`, `searchable`, `unlocks(…)`, `enters(…)`, `approve`, `serial`, `idempotent`, `background`, `timeout`, `strict`, `eager`, `max_result_bytes`, `untrusted`, `outbound` |
/// | Steering | `effort(…)`, `modes(…)`, `remind`, `thinking(…)` |
/// | Limits | `max_tokens`, `max_rounds`, `max_result_bytes`, `max_parallel_calls`, `task_budget` |
/// | Context | `compact(…)`, `clear_tool_uses(…)`, `clear_thinking(…)`, `cache` |
/// | Storage | `name`, `on_drift` |
/// | Recovery | `on_mismatch`, `fallback` |
/// | Requests | `fast`, `threads`, `betas(…)`, `extra` |
///
/// `docs/declaration.md` in the repository describes each of them.
pub use indelible_macros::agent;
/// It takes the keys of [`#[agent]`](macro@agent), and `with(name: Type = value)` for fields.
///
/// ```
/// let agent = indelible::session! {
///     model = "claude-opus-5-5",
///     system = "You greet.",
///     with(user: u32 = 7),
/// };
/// assert_eq!(agent.user, 7);
/// ```
pub use indelible_macros::session;
/// The name, description and schema come from the signature and the doc comments, unless
/// `name = "…"` or `description = …` is given. A [`&Call`](Call) parameter is not part of the
/// schema. The function returns text, `()`, [`Json`], [`Content`], [`Later`], or a `Result` of one
/// of them whose error is `Display`, and stays callable.
///
/// A parameter with `#[input]` is the whole input: a struct, or an enum with `#[serde(tag = "…")]`.
/// `implements = …` takes a [`ClientTool`]. The flags `approve`, `serial`, `idempotent`, `timeout`,
/// `untrusted` and `outbound` can stand here too, and then hold for every agent.
///
/// ```
/// /// Counts the words of a text.
/// #[indelible::tool]
/// fn count_words(
///     /// Plain text, without markup.
///     text: &str,
/// ) -> String {
///     text.split_whitespace().count().to_string()
/// }
///
/// assert_eq!(count_words("one two"), "2");
/// ```
pub use indelible_macros::tool;
/// An agent lists them all as `self.field.*`, with flags for all and one handle. It can list a
/// member by name as well, to add flags and a handle for that one.
///
/// ```
/// use indelible::{prelude::*, toolset};
///
/// struct Shop;
///
/// #[toolset]
/// impl Shop {
///     /// Tells where an order is.
///     #[tool(idempotent)]
///     async fn track(&self, order: u32) -> String {
///         format!("order {order} has shipped")
///     }
///
///     /// Pays an order back.
///     #[tool(approve)]
///     async fn refund(&self, order: u32) {}
/// }
///
/// #[agent(
///     model = "claude-opus-5-5",
///     system = "You help customers.",
///     tools(self.shop.*(timeout = "10s"), self.shop.refund(deferred)),
/// )]
/// struct Support {
///     shop: Shop,
/// }
///
/// assert_eq!(Support::TOOLS.shop.name(), "shop");
/// ```
pub use indelible_macros::toolset;
#[cfg(feature = "postgres")]
pub use journal::PostgresStore;
pub use journal::{FileStore, Lease, Letters, Query, Repair, Store, Summary, Visit};
pub use media::{Document, Image};
pub use model::Model;
pub use session::{
    Agent, Call, Events, Follow, Handle, Hooks, OwnedEvents, OwnedTurn, Rehearsal, Remote, Session,
    StoredSession, ToolCall, ToolResult, ToolSource, Turn, ValidatedTurn,
};
pub use state::{Citation, Drift, Event, Need, PendingCall, Reply, StoredEvent};
pub use transcript::{Block, MessageRef, Role, Transcript};
pub use turn::{Decision, Review, Status};
pub use usage::Usage;

/// What most programs need.
pub mod prelude {
    pub use indelible_macros::{agent, session, tool};

    pub use crate::{Agent, Client, Event, Session};
}

/// The future that a method of a dyn-compatible trait of this crate returns.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
