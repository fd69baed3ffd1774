//! The Messages API as bytes: requests out, streams, errors and conversations of other harnesses in.

mod delta;
mod error;
mod export;
mod fold;
mod import;
mod partial;
mod request;
mod response;
mod retry;
mod settings;
mod spec;
mod thread;

pub(crate) use delta::Delta;
#[cfg(fuzzing)]
pub(crate) use delta::ThinkingDisplay;
pub(crate) use error::{api_error, excerpt};
pub(crate) use export::export;
pub(crate) use fold::{Failure, Flow, Fold};
pub(crate) use import::import;
pub(crate) use request::{Load, Request, Route, encode};
pub(crate) use retry::Retries;
pub(crate) use spec::{Purpose, RequestSpec};
pub(crate) use thread::{ThreadFault, ThreadUse};
