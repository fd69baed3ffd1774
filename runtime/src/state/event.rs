//! What a turn reports.

use std::time::Duration;

use super::pending::PendingCall;
use super::reply::{Citation, Reply};
use crate::api::Refusal;
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::usage::Usage;

/// Something that happened in a session. A turn [streams](crate::Turn::stream) these, beginning with
/// what has happened since the last one, and [`StoredSession::events`](crate::StoredSession::events)
/// tells the past in them.
///
/// It serializes as an object whose `type` is the variant's name in snake case.
///
/// ```
/// let event = indelible::Event::Text("Hello".into());
/// assert_eq!(serde_json::to_string(&event)?, r#"{"type":"text","text":"Hello"}"#);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Input has been stored, as the hooks have left it.
    #[non_exhaustive]
    Input {
        /// The input.
        content: Content,
        /// How many turns were finished before it, which is what
        /// [`rewind`](crate::Session::rewind) and [`fork_at`](crate::Session::fork_at) take to go back to there.
        turn: usize,
    },
    /// The oldest input that has no answer is given up: it was turned down, or retracted.
    #[non_exhaustive]
    InputDropped {
        /// The input.
        content: Content,
    },
    /// The session has [gone back](crate::Session::rewind). Take back each `Input` whose `turn` is at
    /// least this one, with all that has come of it but its cost.
    #[non_exhaustive]
    Rewound {
        /// How many turns are left.
        turn: usize,
    },
    /// What the model writes from here on belongs to another reply than any before.
    ReplyStarted,
    /// A piece of the model's text.
    Text(String),
    /// A piece of the summary of its thinking, under `thinking(display = summarized)`.
    Thinking(String),
    /// A status line that it wrote for the user, under `display = updates` or `titles`.
    Progress(String),
    /// A source for the text that has just ended.
    Citation(Citation),
    /// A piece of the arguments of a call that the model is writing. The first may be empty.
    #[non_exhaustive]
    ToolInput {
        /// The call's id.
        id: String,
        /// The tool's name.
        name: String,
        /// The next piece of the text of a JSON object.
        input: String,
    },
    /// Anthropic has started a tool of its own.
    #[non_exhaustive]
    ServerToolStarted {
        /// The call's id.
        id: String,
        /// The tool's name.
        name: String,
        /// The arguments, as the text of a JSON object.
        input: String,
    },
    /// Such a call has ended.
    #[non_exhaustive]
    ServerToolFinished {
        /// The call's id.
        id: String,
        /// The JSON of the block with its result; `None` if its reply was interrupted first.
        result: Option<String>,
        /// Whether it has failed.
        is_error: bool,
    },
    /// Take back what the model has written since `ReplyStarted`, its calls and citations too: that
    /// reply was not kept.
    Discard,
    /// A call waits for a person, or for its result.
    CallWaiting(PendingCall),
    /// A tool has been started.
    #[non_exhaustive]
    ToolStarted {
        /// The call's id.
        id: String,
        /// The tool's name.
        name: String,
        /// The arguments, as the text of a JSON object.
        input: String,
    },
    /// A line from [`Call::progress`](crate::Call::progress).
    #[non_exhaustive]
    ToolProgress {
        /// The call's id.
        id: String,
        /// The line.
        text: String,
    },
    /// Something has happened in a session that a call has [started](crate::Call::start).
    #[non_exhaustive]
    Subagent {
        /// The call's id.
        id: String,
        /// The subagent's own event.
        event: Box<Event>,
    },
    /// A call has its result. Every call of a reply that is kept gets one. A call that was not
    /// allowed to run has no `ToolStarted`.
    #[non_exhaustive]
    ToolFinished {
        /// The call's id.
        id: String,
        /// The tool's name.
        name: String,
        /// The result, as the model will see it.
        output: Content,
        /// Whether it is an error.
        is_error: bool,
    },
    /// A dynamic slot could not be listed, or one of its tools cannot be offered.
    #[non_exhaustive]
    ToolUnavailable {
        /// The slot or the tool.
        name: String,
        /// Why.
        reason: String,
    },
    /// A hook has refused input that was steered in. It is not part of the session.
    #[non_exhaustive]
    InputBlocked {
        /// The hook's error.
        reason: String,
    },
    /// A result came through a [`Handle`](crate::Handle) for a call that does not wait for one.
    #[non_exhaustive]
    SupplyIgnored {
        /// The id that it was given for.
        id: String,
    },
    /// A message from a [`Remote`](crate::Remote) has had no effect.
    #[non_exhaustive]
    RemoteIgnored {
        /// Why.
        reason: String,
    },
    /// The request is in a [batch](crate::Client::batched), and that is stored. The session can be closed
    /// now, and `proceed()` collects the reply.
    #[non_exhaustive]
    Queued {
        /// The API's id of the batch.
        batch: String,
    },
    /// The request failed and will be sent again.
    #[non_exhaustive]
    Retrying {
        /// The number of this retry, from 1.
        attempt: u32,
        /// The wait before it.
        delay: Duration,
        /// The failure.
        cause: Error,
    },
    /// Fast mode hit a rate limit, and the turn goes on at standard speed.
    SteppedDown,
    /// A thinking block was kept from the model. Each block is reported once.
    #[non_exhaustive]
    ThinkingDropped {
        /// Where it is, such as `messages.1.content.0`.
        path: String,
        /// Why, such as `model_binding_mismatch`.
        reason: String,
    },
    /// A thinking block is bound to another conversation, and the API showed it to the model all
    /// the same, as it may with thinking off. Something on the way to the API edits requests.
    #[non_exhaustive]
    ThinkingStale {
        /// Where it is.
        path: String,
    },
    /// A model declined. Unless a `Fallback` follows, the turn ends with an error.
    #[non_exhaustive]
    Refused {
        /// The model.
        model: String,
        /// Its reasons.
        refusal: Refusal,
    },
    /// Another model has answered in place of the one that was asked.
    #[non_exhaustive]
    Fallback {
        /// The model that was asked.
        from: String,
        /// The model that took over.
        to: String,
        /// For a client-side fallback with a credit: `redeemed`, or why it was not.
        credit: Option<String>,
    },
    /// A summary is being written.
    Compacting,
    /// A summary has taken the place of earlier messages.
    #[non_exhaustive]
    Compacted {
        /// Its text.
        summary: String,
    },
    /// No summary could be made. The turn goes on with the whole history.
    #[non_exhaustive]
    CompactionFailed {
        /// Why.
        reason: String,
    },
    /// The server cleared old tool uses or thinking from what the model saw.
    #[non_exhaustive]
    ContextEdited {
        /// The API's name for the edit.
        edit: String,
        /// How many tool uses or thinking turns it cleared.
        cleared: u64,
        /// Their input tokens.
        tokens: u64,
    },
    /// The API found a reason why this request missed the cache of the last one.
    #[non_exhaustive]
    CacheMiss {
        /// Such as `model_changed`.
        reason: String,
        /// The input tokens that were not read from the cache.
        tokens: u64,
    },
    /// Something has been added to the session's usage: a request of its own, what its subagents have
    /// spent, or a count. These sum to [`Session::usage`](crate::Session::usage).
    #[non_exhaustive]
    Spent {
        /// What was added.
        usage: Usage,
        /// The tokens in the context, if this is for a reply in a turn.
        context: Option<u64>,
        /// Whether it was spent by the session that this one is a fork of, and so is counted there.
        inherited: bool,
    },
    /// The turn has failed, or was cancelled. Only a stored session tells this, since a live turn ends
    /// with the error itself.
    #[non_exhaustive]
    Stopped {
        /// The kind of that error.
        by: ErrorKind,
    },
    /// The model has finished. This is the last event of a turn.
    Done(Reply),
}
