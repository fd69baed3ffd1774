//! Claude's Messages API on loopback, for testing agents with no key and no network.
//!
//! A [`Simulator`] is a real HTTP server with a script of [`Answer`]s in place of the model. It
//! knows nothing of any client and sees only HTTP. The `sim` feature of `indelible` offers it as
//! `indelible::sim`, where it also makes clients.
//!
//! ```
//! use indelible_sim::{Answer, Simulator};
//!
//! let sim = Simulator::start([Answer::text("Hello.")]);
//! assert!(sim.url().starts_with("http://127.0.0.1:"));
//! ```

#![deny(missing_docs)]

// What a test sees.
mod answer;
mod fault;
mod request;
mod simulator;
mod stats;
mod view;

// Reading a request.
mod canonical;
mod conversation;
mod envelope;
mod in_force;
mod json;
mod prefix;

// Judging it.
mod betas;
mod binding;
mod call;
mod check;
mod models;
mod platform;
mod rejection;

// Answering it.
mod api;
mod batches;
mod cache;
mod catalogue;
mod compose;
mod delivery;
mod exchange;
mod fallback;
mod frames;
mod improvise;
mod prompt;
mod rate_limit;
mod reply;
mod script;
mod server;
mod threads;

// Files of requests and of replies.
mod capture;
mod documents;
mod script_file;

pub use answer::Answer;
pub use capture::Checker;
pub use fault::Fault;
pub use platform::Platform;
pub use rate_limit::RateLimit;
pub use request::Request;
pub use simulator::Simulator;
pub use stats::Stats;
pub use view::ToolResult;
