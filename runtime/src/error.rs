//! The one error type.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::Refusal;
use crate::content::Content;

/// Any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Every ending of a turn other than a finished answer, and every other failure of this crate.
///
/// Branch on [`kind`](Self::kind). The message names the cause and the way on; no error leaves a
/// session without one.
#[derive(Clone)]
pub struct Error(pub(crate) Box<Details>);

#[derive(Clone)]
pub(crate) struct Details {
    pub kind: ErrorKind,
    pub message: String,
    pub way_on: Option<&'static str>,
    pub status: Option<u16>,
    pub api_type: Option<String>,
    pub code: Option<String>,
    pub request_id: Option<String>,
    pub retry_after: Option<Duration>,
    pub retryable: bool,
    pub partial: Option<String>,
    pub input: Option<Content>,
    pub refusal: Option<Refusal>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// What went wrong. It serializes as its name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A tool call waits for a person: see [`Session::pending`](crate::Session::pending).
    ApprovalNeeded,
    /// The turn was cancelled through a [`Handle`](crate::Handle).
    Cancelled,
    /// The model declined: see [`Error::refusal`].
    Refusal,
    /// The reply reached `max_tokens`.
    TokenLimit,
    /// The turn reached `max_rounds`.
    RoundLimit,
    /// The session reached the cap of [`Session::limit_cost`](crate::Session::limit_cost).
    CostLimit,
    /// The conversation does not fit the context window, or the request is too large to send.
    TooLarge,
    /// The model stopped for a reason that this version does not know.
    UnexpectedStop,
    /// The model's answer does not fit the type or schema that was asked for.
    Parse,
    /// No summary could be made.
    Compaction,
    /// There is nothing to proceed with.
    Idle,

    /// The connection failed or closed early.
    Transport,
    /// The server stayed silent, or made no progress, for too long.
    Timeout,
    /// The server sent something that is not the Messages API.
    Protocol,
    /// The server is overloaded or failed.
    Server,
    /// A rate limit was hit, which waiting cures.
    RateLimit,
    /// A spend limit or a billing problem, which waiting does not cure.
    Billing,
    /// The credential is missing, invalid or not permitted to do this.
    Auth,
    /// The API rejected the request.
    Rejected,
    /// The API found thinking that is bound to another conversation: see [`Error::block`].
    PrefixMismatch,
    /// No such model, file, stored session or pending call.
    NotFound,

    /// An argument is unusable. Nothing was appended.
    InvalidInput,
    /// The client or the declaration cannot work as configured.
    Config,
    /// The running declaration differs from the stored or pinned one.
    Drift,
    /// The session is open elsewhere, or its id is taken.
    Busy,
    /// Another opener has taken the session over, or its files were replaced while it was open.
    LeaseLost,
    /// The store failed.
    Store,
    /// The journal is damaged, or of a newer format.
    Journal,
    /// An MCP server could not be started, reached or listed. No turn ends with this.
    Mcp,
    /// A call waits for a [`ToolSource`](crate::ToolSource) that cannot be listed just now.
    ToolUnavailable,
    /// A tool call waits for its result: see [`Later`](crate::Later).
    ResultNeeded,
    /// One of the agent's [`Hooks`](crate::Hooks) has refused the input or rejected the reply.
    Blocked,
}

impl ErrorKind {
    /// Whether the turn is not over, and only waits for something from outside.
    pub(crate) fn is_waiting(self) -> bool {
        matches!(self, Self::ApprovalNeeded | Self::ResultNeeded)
    }

    fn way_on(self) -> Option<&'static str> {
        Some(match self {
            Self::ApprovalNeeded => "`approve` or `deny` each of `pending()`, then `proceed()`",
            Self::ResultNeeded => "`supply` or `deny` each of `pending()`, then `proceed()`",
            Self::Blocked => "`ask` something else",
            Self::Cancelled | Self::TokenLimit | Self::RoundLimit | Self::UnexpectedStop => {
                "`proceed()` to carry on, or `ask` something else"
            }
            Self::Refusal => "`ask` in other words, after `retract()` if a tool result caused it",
            Self::CostLimit => "raise `limit_cost`, then `proceed()`",
            Self::TooLarge => "`compact()` the history, or `retract()` what is unanswered",
            Self::Parse => "`ask` again",
            Self::Compaction => "nothing was lost: `compact()` again, or `fork_at` an earlier turn",
            Self::Idle => "`ask` something",
            Self::Transport
            | Self::Timeout
            | Self::Protocol
            | Self::Server
            | Self::RateLimit
            | Self::ToolUnavailable => "nothing was lost: `proceed()` to try again",
            Self::Billing | Self::Auth => "nothing was lost: once that is put right, `proceed()`",
            Self::Rejected => "`ask` again, after `retract()` if a tool result caused it",
            Self::PrefixMismatch => "declare `on_mismatch = recover`, or `compact()`",
            Self::LeaseLost => "drop this session and open it again",
            Self::NotFound
            | Self::InvalidInput
            | Self::Config
            | Self::Drift
            | Self::Busy
            | Self::Store
            | Self::Journal
            | Self::Mcp => return None,
        })
    }
}

impl Error {
    /// An error with a message. [`Store`](crate::Store) implementations make theirs with this.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        use ErrorKind::{RateLimit, Server, Timeout, ToolUnavailable, Transport};
        Self(Box::new(Details {
            kind,
            message: message.into(),
            way_on: kind.way_on(),
            status: None,
            api_type: None,
            code: None,
            request_id: None,
            retry_after: None,
            retryable: matches!(kind, Transport | Timeout | Server | RateLimit | ToolUnavailable),
            partial: None,
            input: None,
            refusal: None,
            source: None,
        }))
    }

    /// Attaches the underlying error.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<BoxError>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// What went wrong.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, in the API's words where it came from there.
    #[must_use]
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The HTTP status of an error response.
    #[must_use]
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// The API's error code, or else its error type, such as `overloaded_error`.
    #[must_use]
    pub fn code(&self) -> Option<&str> {
        self.0.code.as_deref().or(self.0.api_type.as_deref())
    }

    /// The id to quote to Anthropic's support.
    #[must_use]
    pub fn request_id(&self) -> Option<&str> {
        self.0.request_id.as_deref()
    }

    /// Whether the same request may succeed later. The client has already used up its retries.
    #[must_use]
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// How long the server asked us to wait.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// What the model had written when the turn ended. A refusal has none.
    #[must_use]
    pub fn partial_text(&self) -> Option<&str> {
        self.0.partial.as_deref()
    }

    /// Input that is not part of the session, because it was rejected or refused, or because its
    /// turn could not start.
    #[must_use]
    pub fn input(&self) -> Option<&Content> {
        self.0.input.as_ref()
    }

    /// The details of an [`ErrorKind::Refusal`].
    #[must_use]
    pub fn refusal(&self) -> Option<&Refusal> {
        self.0.refusal.as_ref()
    }

    /// The path of the block that an [`ErrorKind::PrefixMismatch`] names, such as
    /// `messages.1.content.0`. The API counts merged neighbours as one message here.
    #[must_use]
    pub fn block(&self) -> Option<&str> {
        // A gateway may have put words of its own ahead of it.
        let (path, _) = self.0.message.get(self.0.message.find("messages.")?..)?.split_once(':')?;
        (self.kind() == ErrorKind::PrefixMismatch).then_some(path)
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        (self.0.kind, self.0.way_on) = (kind, kind.way_on());
        self
    }

    /// Names another way on than that of its kind.
    pub(crate) fn with_way_on(mut self, way_on: Option<&'static str>) -> Self {
        self.0.way_on = way_on;
        self
    }

    /// Hands `input` back, behind any that the error holds already.
    pub(crate) fn with_input(mut self, input: Content) -> Self {
        self.0.input = Some(self.0.input.take().unwrap_or_default().with(input));
        self
    }

    pub(crate) fn with_partial(mut self, text: String) -> Self {
        self.0.partial = Some(text).filter(|text| !text.is_empty());
        self
    }

    pub(crate) fn with_request_id(mut self, id: Option<&str>) -> Self {
        self.0.request_id = self.0.request_id.or(id.map(str::to_owned));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(status) = self.status() {
            write!(f, "HTTP {status}: ")?;
        }
        f.write_str(self.message().trim_end_matches('.'))?;
        if let Some(id) = self.request_id() {
            write!(f, " (request {id})")?;
        }
        self.0.way_on.map_or(Ok(()), |way_on| write!(f, "; {way_on}"))
    }
}

/// The kind and the message, since this is what `main` prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// The innermost message of a chain of errors, which is the one that names the cause.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
