//! What passes between the machine and its driver.

use std::sync::Arc;
use std::time::Duration;

use crate::agent::result::Later;
use crate::agent::tool::{Key, Listing, ToolSpec};
use crate::api::{BatchItem, Response};
use crate::content::Content;
use crate::error::Error;
use crate::state::{Event, Fact, PendingCall, Reply};
use crate::transcript::SlotText;
use crate::usage::Usage;
use crate::wire::{Delta, Failure, Request};

use super::change::Change;
use super::decision::{Decision, Review};

#[derive(Debug)]
pub(crate) enum Goal {
    Ask(Content),
    Proceed,
    /// With what the summary is to dwell on.
    Compact(Option<String>),
}

/// What the driver has at hand for one run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attendance {
    /// A validator for a typed answer.
    pub validates: bool,
    /// Anybody who looks at events.
    pub watches: bool,
}

#[derive(Debug)]
pub(crate) enum Input {
    /// A call on the session or its handle.
    Change(Change),
    /// The id of a letter, and its change or why that cannot be made.
    Letter(u64, Result<Change, String>),
    /// These calls wait for approval, which a crash has kept from being recorded.
    Unreported(Vec<PendingCall>),
    /// Input that was steered in, and that the platform cannot take. The error holds it.
    Unsendable(Error),
    /// Why a hook has refused input that was steered in.
    Blocked(String),
    /// The id that a result was supplied for, though no such call was under way.
    Stray(String),
    /// Whether hooks are looking at a change that the run has to wait for.
    Screening(bool),
    /// What subagents have spent.
    Spent(Usage),
    /// A session that this one is called by, or calls, has read untrusted content.
    Tainted,
    /// The time, in milliseconds since 1970.
    Clock(u64),
    /// A while has passed since a write failed.
    WriteAgain,
    Stored(Result<(), Error>),
    /// A piece of the reply in the foreground.
    Delta(Delta),
    /// The request in the foreground has been put into a batch.
    Queued(BatchItem),
    Response(Lane, Result<Box<Response>, Failure>),
    Timer,
    /// What each source of a slot has.
    Listed(Key, Vec<Listing>),
    /// The slots of `context` and `situation` that have a value.
    Texts(Vec<SlotText>),
    /// The id of a call, and what is wrong with its arguments.
    Checked(String, Result<(), String>),
    Ruled(Vec<Ruling>),
    Reviewed(Review),
    /// What is wrong with a typed answer.
    Validated(Result<(), String>),
    /// What the call with this id says of itself, or of its subagents.
    Reported(String, Box<Event>),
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
    /// Answered by [`Input::Texts`] before polling again.
    Read,
    /// Each is answered by [`Input::Checked`] before polling again.
    Check(Vec<Launch>),
    /// Ask the hooks about these calls. Answered by [`Input::Ruled`].
    Consult(Vec<Launch>),
    /// Answered by [`Input::Reviewed`].
    Review(Reply),
    /// Answered by [`Input::Validated`] before polling again.
    Validate(Reply),
    /// Each is answered by [`Input::CallEnded`].
    Run(Vec<Launch>),
    /// A call of the wait tool is held, for at most this long. Answered before polling again, as a
    /// call that has returned [`CallResult::Later`].
    Hold(String, Option<Duration>),
    /// Keep these calls from beginning, if they still wait for their turn.
    Recall(Vec<String>),
    /// Stop all but the request in the background. Requests and calls are still answered.
    Abort,
    /// Likewise, but the run goes on, and so do the calls in the background.
    Interrupt,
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
    pub is_approved: bool,
    /// Whether its arguments can no longer be edited.
    pub is_final: bool,
    pub in_background: bool,
}

/// What the hooks have made of a call.
#[derive(Debug)]
pub(crate) struct Ruling {
    pub id: String,
    pub decision: Decision,
    /// Its arguments after all edits, and what the tool would object to in them.
    pub input: Result<String, String>,
}

#[derive(Debug)]
pub(crate) enum CallResult {
    /// `Err` is the text of an error result.
    Returned(Result<Content, String>),
    /// With its deadline, in milliseconds since 1970.
    Later(Later, Option<u64>),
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
