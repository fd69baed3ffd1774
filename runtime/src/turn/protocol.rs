//! What passes between the machine and its driver.

use std::sync::Arc;
use std::time::Duration;

use crate::agent::tool::{DynamicTool, Key, ToolSpec};
use crate::api::Response;
use crate::content::Content;
use crate::error::Error;
use crate::state::{Event, Fact, Reply};
use crate::usage::Usage;
use crate::wire::{Delta, Failure, Request};

use super::change::Change;

#[derive(Debug)]
pub(crate) enum Goal {
    Ask(Content),
    Proceed,
    Compact,
}

#[derive(Debug)]
pub(crate) enum Input {
    /// A call on the session or its handle.
    Change(Change),
    /// Input that was steered in, and that the platform cannot take. The error holds it.
    Unsendable(Error),
    /// What subagents have spent.
    Spent(Usage),
    Stored(Result<(), Error>),
    /// A piece of the reply in the foreground.
    Delta(Delta),
    Response(Lane, Result<Box<Response>, Failure>),
    Timer,
    /// The tools of a slot, or why there is no list.
    Listed(Key, Result<Vec<DynamicTool>, String>),
    /// The id of a call, and what is wrong with its arguments.
    Checked(String, Result<(), String>),
    CallEnded(String, CallResult),
}

#[derive(Debug)]
pub(crate) enum Output {
    /// Write these behind all earlier ones, and answer with [`Input::Stored`] before polling again.
    Store(Vec<Fact>),
    Event(Event),
    /// Answered by [`Input::Response`].
    Send(Lane, Box<Request>),
    /// Answered by [`Input::Timer`].
    Sleep(Duration),
    /// Answered by [`Input::Listed`].
    List(Key),
    /// Each is answered by [`Input::Checked`] before polling again.
    Check(Vec<Launch>),
    /// Each is answered by [`Input::CallEnded`].
    Run(Vec<Launch>),
    /// Keep these calls from beginning, if they still wait for their turn.
    Recall(Vec<String>),
    /// Stop all but the request in the background. Requests and calls are still answered.
    Abort,
    Done(Result<Outcome, Error>),
}

/// Which request is meant. There is at most one in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    /// The one that the turn waits for.
    Foreground,
    /// A summary, which may outlast its turn.
    Background,
}

/// A call, with the tool that is to answer it.
#[derive(Debug)]
pub(crate) struct Launch {
    pub id: String,
    pub input: String,
    pub tool: Arc<ToolSpec>,
}

#[derive(Debug)]
pub(crate) enum CallResult {
    /// `Err` is the text of an error result.
    Returned(Result<Content, String>),
    /// It was stopped before it returned.
    Interrupted,
    /// It was stopped while it waited for its turn.
    NeverBegan,
}

#[derive(Debug)]
pub(crate) enum Outcome {
    Reply(Reply),
    Compacted(bool),
}
