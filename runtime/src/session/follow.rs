//! A stored session's events as a stream. They come from the journal, so it does not matter who writes.

use std::collections::VecDeque;
use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_core::Stream;
use futures_util::stream::{BoxStream, StreamExt, unfold};

use crate::error::{Error, ErrorKind};
use crate::journal::{Replay, Store, check_id};
use crate::state::StoredEvent;

/// The waits between two looks at a journal, which grow while nothing happens.
const SHORTEST_WAIT: Duration = Duration::from_millis(25);
const LONGEST_WAIT: Duration = Duration::from_millis(500);

/// The events of [`Remote::follow`](crate::Remote::follow), each once and in order. It is a [`Stream`],
/// and has [`next`](Self::next) of its own.
///
/// After an [`ErrorKind::Store`] it goes on where it was. Any other error, such as
/// [`NotFound`](ErrorKind::NotFound) for a session that has been deleted, is its last item.
#[must_use = "a stream does nothing until it is read"]
pub struct Follow<'a>(BoxStream<'a, Result<StoredEvent, Error>>);

impl<'a> Follow<'a> {
    pub(super) fn new(
        store: impl Deref<Target: Store> + Send + Sync + 'a,
        id: String,
        after: u64,
    ) -> Self {
        let (place, seen, unread, wait) = Default::default();
        let reader = Reader {
            store,
            id,
            after,
            replay: Replay::with_past(),
            place,
            seen,
            unread,
            wait,
            is_over: false,
        };
        let events =
            unfold(reader, |mut reader| async move { Some((reader.next().await?, reader)) });
        Self(events.fuse().boxed())
    }

    /// The next event, once there is one. This is cancel safe.
    pub async fn next(&mut self) -> Option<Result<StoredEvent, Error>> {
        self.0.next().await
    }
}

impl Stream for Follow<'_> {
    type Item = Result<StoredEvent, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context)
    }
}

impl fmt::Debug for Follow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follow").finish_non_exhaustive()
    }
}

struct Reader<S> {
    store: S,
    id: String,
    after: u64,
    replay: Replay,
    /// Where the store is to go on.
    place: u64,
    /// How many records behind that were taken in by a reading that failed.
    seen: u64,
    unread: VecDeque<Result<StoredEvent, Error>>,
    wait: Duration,
    is_over: bool,
}

impl<S: Deref<Target: Store>> Reader<S> {
    async fn next(&mut self) -> Option<Result<StoredEvent, Error>> {
        while self.unread.is_empty() && !self.is_over {
            if !self.wait.is_zero() {
                tokio::time::sleep(self.wait).await;
            }
            let read = self.read().await;
            self.wait = match read.is_ok() && !self.unread.is_empty() {
                true => SHORTEST_WAIT,
                false => (self.wait * 2).clamp(SHORTEST_WAIT, LONGEST_WAIT),
            };
            if let Err(error) = read {
                self.is_over = error.kind() != ErrorKind::Store;
                self.unread.push_back(Err(error));
            }
        }
        self.unread.pop_front()
    }

    async fn read(&mut self) -> Result<(), Error> {
        let Self { store, id, after, replay, place, seen, unread, .. } = self;
        check_id(id)?;
        let mut shown = 0;
        let mut visit = |record: &[u8]| {
            shown += 1;
            if shown > *seen {
                replay.take(record)?;
                *seen = shown;
                unread.extend(replay.take_events().filter(|it| it.number() > *after).map(Ok));
            }
            Ok(())
        };
        *place = store.read_on(id, *place, &mut visit).await?;
        *seen = seen.saturating_sub(shown);
        Ok(())
    }
}
