//! The Messages API on loopback, for testing agents with no key and no network.
//!
//! A [`Simulator`] is a real HTTP server with a script of [`Answer`]s in place of the model. It
//! signs thinking, models the prompt cache, and refuses what the API refuses, in the API's words.
//! It shares no code with the rest of this crate, and a request that it had to reject fails the
//! test even if the client recovered.
//!
//! ```
//! use indelible::sim::{Answer, Simulator};
//!
//! let sim = Simulator::start([
//!     Answer::call("read_file", r#"{"path": "src/auth.rs"}"#),
//!     Answer::text("The token expires too early."),
//! ]);
//! assert!(sim.url().starts_with("http://127.0.0.1:"));
//! ```

// What a test sees.
mod answer;
mod fault;
mod request;
mod simulator;
mod stats;
pub(crate) mod view;

// Reading a request.
pub(crate) mod conversation;
mod in_force;
pub(crate) mod json;
pub(crate) mod prefix;

// Judging it.
mod betas;
mod binding;
mod call;
mod check;
pub(crate) mod models;
pub(crate) mod rejection;

// Answering it.
mod api;
mod cache;
mod compose;
mod delivery;
mod exchange;
mod fallback;
mod prompt;
mod reply;
mod script;
mod server;
mod threads;

pub use answer::Answer;
pub use fault::Fault;
pub use request::Request;
pub use simulator::Simulator;
pub use stats::Stats;
pub use view::ToolResult;
