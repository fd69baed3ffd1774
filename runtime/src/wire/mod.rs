//! The Messages API as bytes: requests out, streams and errors in.

mod error;
mod fold;
mod partial;
mod request;
mod response;
mod retry;
mod settings;
mod spec;
mod thread;

pub(crate) use error::{api_error, excerpt};
#[cfg(fuzzing)]
pub(crate) use fold::ThinkingDisplay;
pub(crate) use fold::{Delta, Failure, Flow, Fold};
pub(crate) use request::{Request, encode};
pub(crate) use retry::Retries;
pub(crate) use spec::{Purpose, RequestSpec};
pub(crate) use thread::{ThreadFault, ThreadUse};
