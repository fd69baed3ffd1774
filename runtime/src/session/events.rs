//! A turn as a stream. The turn is the stream's own future, and waits while an event is unread.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
use tokio_util::sync::CancellationToken;

use super::sink::Sink;
use super::typed::Session;
use crate::BoxFuture;
use crate::error::Error;
use crate::state::{Event, Reply};

type Item = Result<Event, Error>;

/// The events of a [`Turn`](crate::Turn). It is a [`Stream`], and has [`next`](Self::next) of its
/// own. Dropping it is dropping the turn.
#[must_use = "a turn advances only while its events are read"]
pub struct Events<'a>(Pump<'a, ()>);

/// The events of an [`OwnedTurn`](crate::OwnedTurn). Dropping it drops the session, which ends
/// its lease.
#[must_use = "a turn advances only while its events are read"]
pub struct OwnedEvents<A> {
    pump: Pump<'static, Session<A>>,
    cancel: CancellationToken,
}

impl<'a> Events<'a> {
    pub(super) fn new(turn: impl FnOnce(Sink) -> BoxFuture<'a, Result<Reply, Error>>) -> Self {
        Self(Pump::new(|sink| {
            let turn = turn(sink);
            Box::pin(async { (turn.await, ()) })
        }))
    }

    /// The next event. This is cancel safe: the turn goes on at the next call.
    pub async fn next(&mut self) -> Option<Result<Event, Error>> {
        poll_fn(|context| self.0.poll(context)).await
    }
}

impl<A> OwnedEvents<A> {
    pub(super) fn new(
        cancel: CancellationToken,
        turn: impl FnOnce(Sink) -> BoxFuture<'static, (Result<Reply, Error>, Session<A>)>,
    ) -> Self {
        Self { pump: Pump::new(turn), cancel }
    }

    /// See [`Events::next`].
    pub async fn next(&mut self) -> Option<Result<Event, Error>> {
        poll_fn(|context| self.pump.poll(context)).await
    }

    /// Gives the session back, after cancelling the turn if it is still running.
    pub async fn into_session(mut self) -> Session<A> {
        loop {
            match self.pump.phase {
                Phase::Ended(session) => return session,
                Phase::Running(_) => self.cancel.cancel(),
            }
            self.next().await;
        }
    }
}

impl Stream for Events<'_> {
    type Item = Result<Event, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Item>> {
        self.0.poll(context)
    }
}

impl<A> Stream for OwnedEvents<A> {
    type Item = Result<Event, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Item>> {
        self.pump.poll(context)
    }
}

impl fmt::Debug for Events<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

impl<A> fmt::Debug for OwnedEvents<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OwnedEvents").finish_non_exhaustive()
    }
}

/// Polls a turn whenever no event is unread. `R` is what the turn gives back.
struct Pump<'a, R> {
    sink: Sink,
    phase: Phase<'a, R>,
}

enum Phase<'a, R> {
    Running(BoxFuture<'a, (Result<Reply, Error>, R)>),
    Ended(R),
}

impl<'a, R> Pump<'a, R> {
    fn new(turn: impl FnOnce(Sink) -> BoxFuture<'a, (Result<Reply, Error>, R)>) -> Self {
        let sink = Sink::default();
        Self { phase: Phase::Running(turn(sink.clone())), sink }
    }

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Option<Item>> {
        if self.sink.queue().is_empty() {
            let Phase::Running(turn) = &mut self.phase else { return Poll::Ready(None) };
            if let Poll::Ready((reply, rest)) = turn.as_mut().poll(context) {
                self.sink.queue().push_back(reply.map(Event::Done));
                self.phase = Phase::Ended(rest);
            }
        }
        self.sink.queue().pop_front().map_or(Poll::Pending, |item| Poll::Ready(Some(item)))
    }
}
