//! A turn that has been asked for, and runs when it is awaited or streamed.

use std::fmt;
use std::future::IntoFuture;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::agent::Agent;
use super::core::Core;
use super::events::{Events, OwnedEvents};
use super::sink::Sink;
use super::typed::Session;
use super::{driver, trace};
use crate::BoxFuture;
use crate::agent::schema;
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::state::{Reply, TurnOptions};
use crate::turn::{Goal, Outcome};

/// Turns.
impl<A: Agent> Session<A> {
    /// Says something, and runs requests and tools until the model is done.
    ///
    /// Input that an earlier turn could not deliver goes with it. Calls that an earlier turn left
    /// open get an error result, unless they involve an approval: then this fails.
    pub fn ask(&mut self, input: impl Into<Content>) -> Turn<'_> {
        Turn::new(&mut self.core, Goal::Ask(input.into()))
    }

    /// Carries on after a failure, a crash, a cancellation, an approval or a limit.
    ///
    /// The turn keeps its options, such as [`no_tools`](Turn::no_tools), unless it is given any here.
    pub fn proceed(&mut self) -> Turn<'_> {
        Turn::new(&mut self.core, Goal::Proceed)
    }

    /// Like [`ask`](Self::ask), for a stream that owns the session and is `'static`.
    pub fn ask_owned(self, input: impl Into<Content>) -> OwnedTurn<A> {
        OwnedTurn::new(self, Goal::Ask(input.into()))
    }

    /// Like [`proceed`](Self::proceed), for a stream that owns the session and is `'static`.
    pub fn proceed_owned(self) -> OwnedTurn<A> {
        OwnedTurn::new(self, Goal::Proceed)
    }

    /// Replaces the history by a summary now, and returns whether it did.
    ///
    /// It does not if there is nothing to summarise. Nor does it inside a round of tool calls;
    /// then it happens as soon as the round is over.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Compaction`] if no summary could be made. The history is then unchanged.
    pub async fn compact(&mut self) -> Result<bool, Error> {
        let outcome = TurnSpec::new(&self.core, Goal::Compact).run(&mut self.core, None).await;
        Ok(matches!(outcome?, Outcome::Compacted(true)))
    }
}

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
    spec: TurnSpec,
    finish: fn(Reply) -> Result<T, Error>,
}

/// What a turn is to do.
struct TurnSpec {
    goal: Goal,
    options: TurnOptions,
    /// Why the type of a typed answer has no schema.
    fault: Option<String>,
    cancel: CancellationToken,
}

impl TurnSpec {
    fn new(core: &Core, goal: Goal) -> Self {
        Self { goal, options: TurnOptions::default(), fault: None, cancel: core.arm() }
    }

    fn ask_for<T: JsonSchema>(&mut self) {
        let format = schema::output_schema::<T>().map(Arc::new);
        (self.options.format, self.fault) = (format.clone().ok(), format.err());
    }

    fn reply(self, core: &mut Core, sink: Option<Sink>) -> BoxFuture<'_, Result<Reply, Error>> {
        Box::pin(async move {
            match self.run(core, sink).await? {
                Outcome::Reply(reply) => Ok(reply),
                Outcome::Compacted(_) => {
                    Err(Error::new(ErrorKind::Idle, "no answer was asked for"))
                }
            }
        })
    }

    async fn run(self, core: &mut Core, sink: Option<Sink>) -> Result<Outcome, Error> {
        let (span, content) = (
            trace::turn(&core.machine, &core.client, core.id.as_deref(), &self.goal),
            core.client.traces_content(),
        );
        let outcome = match (self.admit(core), self.goal) {
            (Ok(()), goal) => {
                driver::run(core, goal, self.options, self.cancel, sink)
                    .instrument(span.clone())
                    .await
            }
            (Err(error), Goal::Ask(input)) => Err(error.with_input(input)),
            (Err(error), _) => Err(error),
        };
        trace::turn_ended(&span, &outcome, content);
        outcome
    }

    /// Refuses what cannot be sent, before anything is stored.
    fn admit(&self, core: &Core) -> Result<(), Error> {
        core.client.admit_plan(core.machine.plan())?;
        match (&self.fault, &self.goal) {
            (Some(why), _) => Err(Error::new(ErrorKind::InvalidInput, why)),
            (None, Goal::Ask(input)) => core.client.admit_input(input),
            (None, _) => Ok(()),
        }
    }
}

impl<'a> Turn<'a> {
    pub(super) fn new(core: &'a mut Core, goal: Goal) -> Self {
        Self { spec: TurnSpec::new(core, goal), core, finish: Ok }
    }

    /// Asks for the answer as a `T`. Tools work as usual until then.
    ///
    /// A type that the API cannot express fails the turn before any request. The cache is missed
    /// whenever the type differs from that of the last request.
    pub fn parse<T: DeserializeOwned + JsonSchema>(mut self) -> Turn<'a, T> {
        self.spec.ask_for::<T>();
        Turn { core: self.core, spec: self.spec, finish: |reply| reply.parse() }
    }
}

impl<'a, T> Turn<'a, T> {
    /// Has the model answer without calling a tool. The tools stay declared, so its thinking
    /// stays valid, but the cached messages are missed. Calls that are already open still run.
    pub fn no_tools(mut self) -> Self {
        self.spec.options.no_tools = true;
        self
    }

    /// Runs the turn as a stream of events, which ends with [`Event::Done`](crate::Event::Done)
    /// or an error. The turn advances only while the stream is polled.
    pub fn stream(self) -> Events<'a> {
        Events::new(|sink| self.spec.reply(self.core, Some(sink)))
    }
}

impl<'a, T: 'a> IntoFuture for Turn<'a, T> {
    type Output = Result<T, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let (reply, finish) = (self.spec.reply(self.core, None), self.finish);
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
    spec: TurnSpec,
}

impl<A: Agent> OwnedTurn<A> {
    pub(super) fn new(session: Session<A>, goal: Goal) -> Self {
        Self { spec: TurnSpec::new(&session.core, goal), session }
    }

    /// See [`Turn::parse`]. The value is read with [`Reply::parse`].
    pub fn parse<T: DeserializeOwned + JsonSchema>(mut self) -> Self {
        self.spec.ask_for::<T>();
        self
    }

    /// See [`Turn::no_tools`].
    pub fn no_tools(mut self) -> Self {
        self.spec.options.no_tools = true;
        self
    }

    /// See [`Turn::stream`].
    pub fn stream(self) -> OwnedEvents<A> {
        let Self { mut session, spec } = self;
        OwnedEvents::new(spec.cancel.clone(), |sink| {
            Box::pin(async move { (spec.reply(&mut session.core, Some(sink)).await, session) })
        })
    }
}

impl<A> fmt::Debug for OwnedTurn<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OwnedTurn").field("session", &self.session).finish_non_exhaustive()
    }
}
