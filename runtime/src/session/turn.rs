//! A turn that has been asked for, and runs when it is awaited or streamed.

use std::fmt;
use std::future::IntoFuture;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::core::Core;
use super::events::{Events, OwnedEvents, Sink};
use super::{Agent, Session, driver};
use crate::BoxFuture;
use crate::agent::schema;
use crate::error::{Error, ErrorKind};
use crate::turn::{Goal, Options, Outcome, Reply};

/// Requests and tool calls, until the model is done. Await it, or [`stream`](Self::stream) it.
///
/// `Ok` means that the model finished its answer; every other ending is an [`Error`].
///
/// # Cancel safety
///
/// Nothing happens before the first poll. Dropping a running turn stops its request and its tools.
/// Its input and the results of finished calls are kept, and a call that was running has an
/// unknown outcome, as after a crash. [`Session::proceed`] carries on from there.
#[must_use = "a turn does nothing until it is awaited or streamed"]
pub struct Turn<'a, T = Reply> {
    core: &'a mut Core,
    order: Order,
    finish: fn(Reply) -> Result<T, Error>,
}

/// What a turn is to do.
struct Order {
    goal: Goal,
    options: Options,
    cancel: CancellationToken,
}

impl Order {
    fn new(core: &Core, goal: Goal) -> Self {
        Self { goal, options: Options::default(), cancel: core.arm() }
    }

    fn ask_for<T: JsonSchema>(&mut self) {
        self.options.format = Some(schema::output_schema::<T>().map(Arc::new));
    }

    fn run(self, core: &mut Core, sink: Option<Sink>) -> BoxFuture<'_, Result<Reply, Error>> {
        Box::pin(async move {
            match driver::run(core, self.goal, self.options, self.cancel, sink).await? {
                Outcome::Reply(reply) => Ok(reply),
                Outcome::Compacted(_) => {
                    Err(Error::new(ErrorKind::Idle, "no answer was asked for"))
                }
            }
        })
    }
}

impl<'a> Turn<'a> {
    pub(super) fn new(core: &'a mut Core, goal: Goal) -> Self {
        Self { order: Order::new(core, goal), core, finish: Ok }
    }

    /// Asks for the answer as a `T`. Tools work as usual until then.
    ///
    /// A type that the API cannot express fails the turn before any request. The cache is missed
    /// whenever the type differs from that of the last request.
    pub fn parse<T: DeserializeOwned + JsonSchema>(mut self) -> Turn<'a, T> {
        self.order.ask_for::<T>();
        Turn { core: self.core, order: self.order, finish: |reply| reply.parse() }
    }
}

impl<'a, T> Turn<'a, T> {
    /// Has the model answer without calling a tool. The tools stay declared, so its thinking
    /// stays valid, but the cached messages are missed. Calls that are already open still run.
    pub fn no_tools(mut self) -> Self {
        self.order.options.no_tools = true;
        self
    }

    /// Runs the turn as a stream of events, which ends with [`Event::Done`](crate::Event::Done)
    /// or an error. The turn advances only while the stream is polled.
    pub fn stream(self) -> Events<'a> {
        Events::new(|sink| self.order.run(self.core, Some(sink)))
    }
}

impl<'a, T: 'a> IntoFuture for Turn<'a, T> {
    type Output = Result<T, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let (reply, finish) = (self.order.run(self.core, None), self.finish);
        Box::pin(async move { reply.await.and_then(finish) })
    }
}

impl<T> fmt::Debug for Turn<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").finish_non_exhaustive()
    }
}

/// A [`Turn`] that owns its session, for a web handler that must return a `'static` stream.
#[must_use = "a turn does nothing until it is streamed"]
pub struct OwnedTurn<A> {
    session: Session<A>,
    order: Order,
}

impl<A: Agent> OwnedTurn<A> {
    pub(super) fn new(session: Session<A>, goal: Goal) -> Self {
        Self { order: Order::new(&session.core, goal), session }
    }

    /// See [`Turn::parse`]. The value is read with [`Reply::parse`].
    pub fn parse<T: DeserializeOwned + JsonSchema>(mut self) -> Self {
        self.order.ask_for::<T>();
        self
    }

    /// See [`Turn::no_tools`].
    pub fn no_tools(mut self) -> Self {
        self.order.options.no_tools = true;
        self
    }

    /// See [`Turn::stream`].
    pub fn stream(self) -> OwnedEvents<A> {
        let Self { mut session, order } = self;
        OwnedEvents::new(order.cancel.clone(), |sink| {
            Box::pin(async move { (order.run(&mut session.core, Some(sink)).await, session) })
        })
    }
}

impl<A> fmt::Debug for OwnedTurn<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OwnedTurn").field("session", &self.session).finish_non_exhaustive()
    }
}
