//! A turn that has been asked for, and runs when it is awaited or streamed.

use std::fmt;
use std::future::IntoFuture;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::agent::Agent;
use super::core::Core;
use super::events::Events;
use super::owned_turn::OwnedTurn;
use super::turn_spec::TurnSpec;
use super::typed::Session;
use super::validator::Validator;
use crate::BoxFuture;
use crate::content::Content;
use crate::error::Error;
use crate::state::Reply;
use crate::turn::Goal;

/// Turns.
impl<A: Agent> Session<A> {
    /// Says something, and runs requests and tools until the model is done.
    ///
    /// Input that an earlier turn could not deliver goes with it. Calls that an earlier turn left
    /// open get an error result, unless they involve an approval or wait for their results:
    /// then this fails.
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
    /// [`Compaction`](crate::ErrorKind::Compaction) if no summary could be made. The history is
    /// then unchanged.
    pub async fn compact(&mut self) -> Result<bool, Error> {
        TurnSpec::new(&self.core, Goal::Compact(None)).compacted(&mut self.core).await
    }

    /// Like [`compact`](Self::compact), and has this one summary give most room to `focus`.
    ///
    /// # Errors
    ///
    /// The same.
    pub async fn compact_with(&mut self, focus: impl Into<String>) -> Result<bool, Error> {
        TurnSpec::new(&self.core, Goal::Compact(Some(focus.into()))).compacted(&mut self.core).await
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

    /// Takes the place of the declared `max_rounds` until this turn is finished. Each `proceed`
    /// gets that many rounds again.
    pub fn max_rounds(mut self, rounds: u32) -> Self {
        self.spec.options.max_rounds = Some(rounds);
        self
    }

    /// Checks a typed answer. A complaint goes back to the model, and so does an answer that is not
    /// a `T`. After two of them in one turn, the third ends it with
    /// [`Parse`](crate::ErrorKind::Parse).
    ///
    /// The check is not stored, so give it to [`proceed`](Session::proceed) again.
    pub fn validate(
        self,
        check: impl Fn(&T) -> Result<(), String> + Send + 'a,
    ) -> ValidatedTurn<'a, T>
    where
        T: DeserializeOwned,
    {
        ValidatedTurn { turn: self, validator: Validator::new(check) }
    }

    /// Runs the turn as a stream of events, which ends with [`Event::Done`](crate::Event::Done)
    /// or an error. The turn advances only while the stream is polled.
    pub fn stream(self) -> Events<'a> {
        self.events(None)
    }

    fn events(self, validator: Option<Validator<'a>>) -> Events<'a> {
        Events::new(|sink| self.spec.reply(self.core, Some(sink), validator))
    }

    fn value(self, validator: Option<Validator<'a>>) -> BoxFuture<'a, Result<T, Error>>
    where
        T: 'a,
    {
        let (reply, finish) = (self.spec.reply(self.core, None, validator), self.finish);
        Box::pin(async move { reply.await.and_then(finish) })
    }
}

impl<'a, T: 'a> IntoFuture for Turn<'a, T> {
    type Output = Result<T, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.value(None)
    }
}

impl<T> fmt::Debug for Turn<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").finish_non_exhaustive()
    }
}

/// A typed [`Turn`] whose answer has to pass a check. Await it, or [`stream`](Self::stream) it.
#[must_use = "a turn does nothing until it is awaited or streamed"]
pub struct ValidatedTurn<'a, T> {
    turn: Turn<'a, T>,
    validator: Validator<'a>,
}

impl<'a, T> ValidatedTurn<'a, T> {
    /// See [`Turn::no_tools`].
    pub fn no_tools(self) -> Self {
        Self { turn: self.turn.no_tools(), ..self }
    }

    /// See [`Turn::max_rounds`].
    pub fn max_rounds(self, rounds: u32) -> Self {
        Self { turn: self.turn.max_rounds(rounds), ..self }
    }

    /// See [`Turn::stream`].
    pub fn stream(self) -> Events<'a> {
        self.turn.events(Some(self.validator))
    }
}

impl<'a, T: 'a> IntoFuture for ValidatedTurn<'a, T> {
    type Output = Result<T, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.turn.value(Some(self.validator))
    }
}

impl<T> fmt::Debug for ValidatedTurn<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ValidatedTurn").finish_non_exhaustive()
    }
}
