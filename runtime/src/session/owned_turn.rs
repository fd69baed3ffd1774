//! A turn that owns its session.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::agent::Agent;
use super::events::OwnedEvents;
use super::turn_spec::TurnSpec;
use super::typed::Session;
use super::validator::Validator;
use crate::turn::Goal;

/// A [`Turn`](crate::Turn) that owns its session, for a web handler that must return a `'static`
/// stream.
#[must_use = "a turn does nothing until it is streamed"]
pub struct OwnedTurn<A> {
    session: Session<A>,
    spec: TurnSpec,
    /// The lock only keeps the turn `Sync`.
    validator: Mutex<Option<Validator<'static>>>,
}

impl<A: Agent> OwnedTurn<A> {
    pub(super) fn new(session: Session<A>, goal: Goal) -> Self {
        Self { spec: TurnSpec::new(&session.core, goal), session, validator: Mutex::default() }
    }

    /// See [`Turn::parse`](crate::Turn::parse). The value is read with
    /// [`Reply::parse`](crate::Reply::parse).
    pub fn parse<T: DeserializeOwned + JsonSchema>(mut self) -> Self {
        self.spec.ask_for::<T>();
        self
    }

    /// Asks for the answer as a `T`, and checks it: see [`Turn::validate`](crate::Turn::validate).
    pub fn validate<T: DeserializeOwned + JsonSchema>(
        self,
        check: impl Fn(&T) -> Result<(), String> + Send + 'static,
    ) -> Self {
        Self { validator: Mutex::new(Some(Validator::new(check))), ..self.parse::<T>() }
    }

    /// See [`Turn::no_tools`](crate::Turn::no_tools).
    pub fn no_tools(mut self) -> Self {
        self.spec.options.no_tools = true;
        self
    }

    /// See [`Turn::max_rounds`](crate::Turn::max_rounds).
    pub fn max_rounds(mut self, rounds: u32) -> Self {
        self.spec.options.max_rounds = Some(rounds);
        self
    }

    /// See [`Turn::stream`](crate::Turn::stream).
    pub fn stream(self) -> OwnedEvents<A> {
        let Self { mut session, spec, validator } = self;
        let validator = validator.into_inner().unwrap_or_else(PoisonError::into_inner);
        OwnedEvents::new(spec.cancel.clone(), |sink| {
            Box::pin(async move {
                (spec.reply(&mut session.core, Some(sink), validator).await, session)
            })
        })
    }
}

impl<A> fmt::Debug for OwnedTurn<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OwnedTurn").field("session", &self.session).finish_non_exhaustive()
    }
}
