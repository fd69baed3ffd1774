//! The queue between a turn and the stream that owns it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

use crate::error::Error;
use crate::state::Event;

#[derive(Clone, Default)]
pub(super) struct Sink(Arc<Mutex<VecDeque<Result<Event, Error>>>>);

impl Sink {
    /// Returns once the event has been read.
    pub async fn deliver(&self, event: Event) {
        self.queue().push_back(Ok(event));
        // No waker is needed: the stream has an event to return, and polls again when it has none.
        poll_fn(|_| if self.queue().is_empty() { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    pub fn queue(&self) -> MutexGuard<'_, VecDeque<Result<Event, Error>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
