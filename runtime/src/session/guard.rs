//! Running users' code, which may panic.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;

use crate::agent::arguments::Arguments;
use crate::agent::tool::{Executor, ToolSpec};
use crate::json::Object;
use crate::state::PendingCall;
use crate::turn::Machine;

pub(super) type Panic = Box<dyn Any + Send>;

pub(super) async fn catching<T>(work: impl Future<Output = T>) -> Result<T, Panic> {
    let mut work = pin!(work);
    poll_fn(|context| match catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(context))) {
        Ok(poll) => poll.map(Ok),
        Err(panic) => Poll::Ready(Err(panic)),
    })
    .await
}

/// What the tool would object to in its arguments. Reading them runs code of the user's types.
pub(super) fn check(tool: &ToolSpec, input: &str) -> Result<(), String> {
    let Executor::Function { parameters, .. } = &tool.executor else {
        let not_an_object = |why| format!("The input is not a JSON object: {why}.");
        return Object::parse(input).map(drop).map_err(not_an_object);
    };
    catch_unwind(|| Arguments::check(input, parameters))
        .unwrap_or_else(|panic| Err(panicked(&panic)))
}

/// What the model is told of a tool's panic.
pub(super) fn panicked(payload: &Panic) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    match text.or(payload.downcast_ref::<&str>().copied()) {
        Some(message) => format!("The tool panicked: {message}"),
        None => "The tool panicked.".into(),
    }
}

/// The calls that wait. A turn answers a call with unreadable arguments itself, but may have been interrupted before
/// that, and a deploy may have changed the tool.
pub(super) fn pending(machine: &Machine) -> impl Iterator<Item = PendingCall> {
    let readable = machine
        .pending()
        .filter(|(call, tool)| tool.is_none_or(|tool| check(tool, call.input()).is_ok()));
    readable.map(|(call, _)| call)
}

/// Why the call `id` cannot run with the arguments that a person has given.
pub(super) fn check_approved(machine: &Machine, id: &str, input: &str) -> Result<(), String> {
    let tool = machine.tool_of(id).ok_or_else(|| "Its tool cannot be listed.".to_owned());
    let checked = tool.and_then(|tool| check(tool, input));
    checked.map_err(|why| format!("the call cannot run with that. {why}"))
}

/// Arguments as a form or a file gives them.
pub(super) fn trimmed(input: &str) -> String {
    input.trim_start_matches('\u{feff}').trim().to_owned()
}
