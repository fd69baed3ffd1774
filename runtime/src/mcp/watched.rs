//! A transport that takes note of what comes in, and lets no request wait for an answer that has
//! come already.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
    ServerNotification,
};
use rmcp::transport::Transport;
use tokio_util::sync::CancellationToken;

use super::salvage;

/// What has been seen of the server.
#[derive(Default)]
pub(super) struct Signs {
    /// Counts the reasons to list the tools again.
    pub doubts: AtomicU64,
    pub subscribed: AtomicBool,
    /// The server has nothing more to say.
    pub ended: AtomicBool,
    /// The transport has been shut down, and with it a child process.
    pub gone: CancellationToken,
}

impl Signs {
    pub fn doubt(&self) {
        self.doubts.fetch_add(1, Ordering::SeqCst);
    }
}

/// rmcp's handlers run as tasks of their own. Here a change that a tool announces ahead of its
/// result is sure to count for the very next request.
pub(super) struct Watched<T> {
    transport: T,
    signs: Arc<Signs>,
    /// The requests without an answer, by the text of their ids: some servers quote a number.
    waiting: HashMap<String, RequestId>,
    failed: VecDeque<ServerJsonRpcMessage>,
}

impl<T> Watched<T> {
    pub fn new(transport: T, signs: Arc<Signs>) -> Self {
        Self { transport, signs, waiting: HashMap::new(), failed: VecDeque::new() }
    }

    fn forget(&mut self, id: Option<&RequestId>) {
        id.and_then(|id| self.waiting.remove(&id.to_string()));
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        match &message {
            JsonRpcMessage::Request(it) => {
                _ = self.waiting.insert(it.id.to_string(), it.id.clone())
            }
            JsonRpcMessage::Notification(it) => {
                if let ClientNotification::CancelledNotification(cancelled) = &it.notification {
                    self.forget(cancelled.params.request_id.as_ref());
                }
            }
            _ => {}
        }
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        if let Some(error) = self.failed.pop_front() {
            return Some(error);
        }
        let Some(mut message) = self.transport.receive().await else {
            self.signs.ended.store(true, Ordering::SeqCst);
            return None;
        };
        salvage::unrecognised(&mut message);
        match &message {
            JsonRpcMessage::Notification(it) => {
                if let ServerNotification::ToolListChangedNotification(_) = it.notification {
                    self.signs.doubt();
                }
            }
            JsonRpcMessage::Response(it) => self.forget(Some(&it.id)),
            JsonRpcMessage::Error(it) if it.id.is_some() => self.forget(it.id.as_ref()),
            // It may be the only answer that any of them gets.
            JsonRpcMessage::Error(it) => {
                let error = |(_, id)| ServerJsonRpcMessage::error(it.error.clone(), Some(id));
                self.failed.extend(self.waiting.drain().map(error));
            }
            JsonRpcMessage::Request(_) => {}
        }
        Some(self.failed.pop_front().unwrap_or(message))
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.transport.close().await
    }
}

impl<T> Drop for Watched<T> {
    fn drop(&mut self) {
        self.signs.ended.store(true, Ordering::SeqCst);
        self.signs.gone.cancel();
    }
}
