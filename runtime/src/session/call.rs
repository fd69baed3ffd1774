//! What a tool can know about its own call.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::taint::{Subagents, Taint};
use crate::client::Client;
use crate::state::CostMeter;

/// The call that a tool is answering. A `&Call` parameter is not part of the tool's schema.
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) id: String,
    pub(super) cancel: CancellationToken,
    pub(super) client: Client,
    pub(super) meter: Arc<CostMeter>,
    pub(super) taint: Taint,
    pub(super) subagents: Subagents,
}

impl Call {
    /// The call's id. It is the same when an `idempotent` tool runs again after a crash, so it
    /// serves as an idempotency key.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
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
