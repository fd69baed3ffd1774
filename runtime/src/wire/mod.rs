//! The Messages API as bytes: requests out, streams and errors in.

mod error;
mod fold;
mod message;
mod request;
mod settings;
mod thread;

pub(crate) use error::{api_error, excerpt};
pub(crate) use fold::{Flow, Fold, ThinkingDisplay};
pub(crate) use request::{Abilities, Request};
pub(crate) use thread::Threads;
