//! What a tool can know about its own call.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::relay::Reporter;
use super::taint::{Subagents, Taint};
use crate::client::Client;
use crate::state::CostMeter;

/// The call that a tool is answering. A `&Call` parameter is not part of the tool's schema.
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) id: String,
    pub(super) session_id: Option<String>,
    /// `None` if nobody watches the turn.
    pub(super) reporter: Option<Reporter>,
    pub(super) cancel: CancellationToken,
    pub(super) client: Client,
    pub(super) meter: Arc<CostMeter>,
    pub(super) taint: Taint,
    pub(super) subagents: Subagents,
}

impl Call {
    /// A call for a unit test of a tool. It has no session, its progress goes nowhere, and a subagent
    /// that it starts reaches no server.
    ///
    /// ```
    /// use indelible::{Call, tool};
    ///
    /// /// Books a room.
    /// #[tool]
    /// fn book(room: u32, call: &Call) -> String {
    ///     format!("room {room} is booked under {}", call.id())
    /// }
    ///
    /// assert!(book(7, &Call::for_test()).starts_with("room 7 is booked under toolu_"));
    /// ```
    #[must_use]
    pub fn for_test() -> Self {
        Self {
            id: format!("toolu_test_{:016x}", fastrand::u64(..)),
            session_id: None,
            reporter: None,
            cancel: CancellationToken::new(),
            client: Client::unconnected(),
            meter: CostMeter::new(None, Some(0), None),
            taint: Taint::default(),
            subagents: Subagents::default(),
        }
    }

    /// The call's id. It is the same when an `idempotent` tool runs again after a crash, so it
    /// serves as an idempotency key.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id that its session is stored under.
    #[must_use]
    pub fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    /// Shows people a line about the work so far, as [`ToolProgress`](crate::Event::ToolProgress).
    ///
    /// The line is not stored, the model does not see it, and `after_call` cannot mask it. It is left
    /// out if the turn's reader is about a thousand events behind.
    pub fn progress(&self, text: impl Into<String>) {
        if let Some(reporter) = &self.reporter {
            reporter.progress(text.into());
        }
    }

    /// Whether the result is no longer awaited: the turn was cancelled or dropped, or the tool's
    /// `timeout` has passed. A tool that is not `async` cannot be stopped, and should look here.
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Completes when [`is_cancelled`](Self::is_cancelled) becomes true. After a cancellation or
    /// a timeout, an `async` tool has a tenth of a second to clean up before it is dropped.
    pub async fn cancelled(&self) {
        self.cancel.cancelled().await;
    }
}
