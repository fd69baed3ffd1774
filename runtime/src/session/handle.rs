//! Reaching a session while a turn has borrowed it.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::clock;
use super::inbox::Inbox;
use crate::agent::handles::{Effort, Mode, ModelChoice, Tool};
use crate::agent::instruction::{self, IntoInstruction};
use crate::agent::result::{self, IntoToolResult};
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
    ///
    /// Input that no request could carry is not stored. It comes back in the error that ends the
    /// turn, or else in that of the next turn or of `close`.
    pub fn steer(&self, input: impl Into<Content>) {
        self.inbox.push(Change::Steer(input.into()));
    }

    /// Stops the reply and the calls that are under way, and has the turn go on with `input`. The
    /// text that the reply had got to stays in the conversation.
    ///
    /// With blank input the turn ends there, as [`Cancelled`](crate::ErrorKind::Cancelled). While no
    /// turn is running, this is [`steer`](Self::steer) or [`cancel`](Self::cancel).
    pub fn interrupt(&self, input: impl Into<Content>) {
        self.inbox.push(Change::Interrupt(input.into()));
    }

    /// See [`Session::supply`](crate::Session::supply). The result may come before the tool has
    /// returned, and then waits for that. A running turn stores it, or else the next save, turn or
    /// close does.
    ///
    /// If no such call waits, it causes an [`Event::SupplyIgnored`](crate::Event::SupplyIgnored).
    pub fn supply(&self, id: &str, result: impl IntoToolResult) {
        if let Some(result) = result::now(result) {
            self.inbox.push(Change::Supply { id: id.to_owned(), result, at: clock::now() });
        }
    }

    /// Ends the running turn with [`Cancelled`](crate::ErrorKind::Cancelled). Later turns are not
    /// affected.
    ///
    /// A turn that waits for an approval or a result, or for the `proceed` behind one, is still running: its
    /// calls do not run, and that `proceed` reports the cancellation.
    pub fn cancel(&self) {
        self.inbox.push(Change::Cancel);
    }

    /// See [`Session::instruct`](crate::Session::instruct).
    pub fn instruct(&self, text: impl IntoInstruction) {
        self.inbox.push(Change::Instruct(instruction::text(text)));
    }

    /// See [`Session::remind`](crate::Session::remind).
    pub fn remind(&self, text: impl IntoInstruction) {
        self.inbox.push(Change::Remind(instruction::text(text)));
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

    /// See [`Session::set_model`](crate::Session::set_model).
    pub fn set_model(&self, model: ModelChoice<A>) {
        self.inbox.push(Change::Model(model.id()));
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
