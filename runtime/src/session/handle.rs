//! Reaching a session while a turn has borrowed it.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_util::sync::CancellationToken;

use crate::agent::handles::{Effort, Mode, Tool};
use crate::content::Content;
use crate::turn::Change;

/// Steers, changes or cancels a [`Session`](crate::Session) from anywhere.
///
/// Its calls are queued like those of the session, and have the same meaning. Once the session
/// has been dropped, they do nothing.
pub struct Handle<A> {
    inbox: Arc<Inbox>,
    agent: PhantomData<fn() -> A>,
}

impl<A> Handle<A> {
    pub(super) fn new(inbox: Arc<Inbox>) -> Self {
        Self { inbox, agent: PhantomData }
    }

    /// Adds words of the user to the running turn. They follow the next tool results; if the
    /// model finishes first, the turn goes on with them. Between turns they wait for the next.
    pub fn steer(&self, input: impl Into<Content>) {
        self.inbox.push(Change::Steer(input.into()));
    }

    /// Ends the running turn with [`Cancelled`](crate::ErrorKind::Cancelled). Later turns are not
    /// affected.
    pub fn cancel(&self) {
        self.inbox.lock().turn.cancel();
    }

    /// See [`Session::instruct`](crate::Session::instruct).
    pub fn instruct(&self, text: impl IntoInstruction) {
        self.inbox.push(Change::Instruct(self::text(text)));
    }

    /// See [`Session::remind`](crate::Session::remind).
    pub fn remind(&self, text: impl IntoInstruction) {
        self.inbox.push(Change::Remind(self::text(text)));
    }

    /// See [`Session::offer`](crate::Session::offer).
    pub fn offer(&self, tool: Tool<A>) {
        self.inbox.push(Change::Tool(tool.0, true));
    }

    /// See [`Session::withdraw`](crate::Session::withdraw).
    pub fn withdraw(&self, tool: Tool<A>) {
        self.inbox.push(Change::Tool(tool.0, false));
    }

    /// See [`Session::set_effort`](crate::Session::set_effort).
    pub fn set_effort(&self, level: Effort<A>) {
        self.inbox.push(Change::Effort(level.0));
    }

    /// See [`Session::enter`](crate::Session::enter).
    pub fn enter(&self, mode: Mode<A>) {
        self.inbox.push(Change::Enter(mode.0));
    }

    /// Compacts the history ahead of the next request, once the current round is over.
    pub fn compact(&self) {
        self.inbox.push(Change::Compact);
    }
}

impl<A> Clone for Handle<A> {
    fn clone(&self) -> Self {
        Self::new(Arc::clone(&self.inbox))
    }
}

impl<A> fmt::Debug for Handle<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}

#[derive(Debug, Default)]
pub(super) struct Inbox(Mutex<Mail>);

#[derive(Debug, Default)]
struct Mail {
    changes: Vec<Change>,
    /// The signal of the latest turn.
    turn: CancellationToken,
}

impl Inbox {
    pub fn arm(&self, turn: CancellationToken) -> CancellationToken {
        self.lock().turn = turn.clone();
        turn
    }

    pub fn take(&self) -> Vec<Change> {
        std::mem::take(&mut self.lock().changes)
    }

    pub fn peek(&self) -> Vec<Change> {
        self.lock().changes.clone()
    }

    pub fn has_input(&self) -> bool {
        let is_input =
            |change: &Change| matches!(change, Change::Steer(input) if !input.blocks().is_empty());
        self.lock().changes.iter().any(is_input)
    }

    fn push(&self, change: Change) {
        self.lock().changes.push(change);
    }

    fn lock(&self) -> MutexGuard<'_, Mail> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Text made at run time that is to speak with the operator's authority.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction(Arc<str>);

impl Instruction {
    /// Vouches for `text`. Words of users, web pages, files and tools belong in input and tool
    /// results, never here.
    pub fn trusted(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }
}

/// What `instruct` and `remind` take: a `&'static str`, or an [`Instruction`].
#[diagnostic::on_unimplemented(
    message = "text made at run time does not get the operator's authority by accident",
    label = "expected a `&'static str` or an `Instruction`",
    note = "if you wrote this text, wrap it in `Instruction::trusted(…)`",
    note = "if a user or a tool did, pass it to `ask` or `steer`, or return it from a tool"
)]
pub trait IntoInstruction: sealed::Sealed {}

impl IntoInstruction for &'static str {}
impl IntoInstruction for Instruction {}

mod sealed {
    pub trait Sealed {
        fn text(self) -> std::sync::Arc<str>;
    }
}

impl sealed::Sealed for &'static str {
    fn text(self) -> Arc<str> {
        self.into()
    }
}

impl sealed::Sealed for Instruction {
    fn text(self) -> Arc<str> {
        self.0
    }
}

pub(super) fn text(instruction: impl IntoInstruction) -> Arc<str> {
    instruction.text()
}
