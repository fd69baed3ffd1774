//! The driver and the public `Session`.

mod agent;
pub(crate) mod call;
mod core;
mod cost_meter;
pub(crate) mod declared;
mod driver;
mod durable;
mod events;
mod exchange;
mod handle;
mod pin;
mod runner;
pub(crate) mod source;
mod stored;
mod trace;
mod turn;

use std::fmt;
use std::sync::Arc;

pub use self::agent::Agent;
pub use self::call::Call;
use self::core::Core;
pub use self::events::{Events, OwnedEvents};
pub use self::handle::{Handle, Instruction, IntoInstruction};
pub use self::source::{DynamicTool, ToolSource};
pub use self::stored::StoredSession;
pub use self::turn::{OwnedTurn, Turn};
use crate::agent::handles::{self, Effort, Mode, Tool};
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::transcript::Transcript;
use crate::turn::{Change, Goal, Options, Outcome, PendingCall, State};
use crate::usage::Usage;

/// A conversation with agent `A` that can only grow.
///
/// Nothing here sets the system prompt, the tools or the history. Each reason to want that has a
/// method that appends instead. Those that return `()` are queued, and go out at the next place
/// where the API allows them.
///
/// Every future of a session is `Send` and may be dropped at any point.
pub struct Session<A> {
    core: Box<Core>,
    agent: Arc<A>,
}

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

    /// The way out when the API will not take what is unanswered: drops that input, which is
    /// returned, and turns those tool results into errors.
    ///
    /// If the API turned down a request in the middle of one of its own tools, where nothing can
    /// be added, the reply that began that call is given up as well.
    pub fn retract(&mut self) -> Option<Content> {
        self.core.drain_inbox().retract()
    }

    /// The way out when the API will not take a text of [`instruct`](Self::instruct) or
    /// [`remind`](Self::remind): drops all that the next request would state, and returns them.
    /// Right after a compaction, that is every lasting instruction.
    pub fn retract_instructions(&mut self) -> Vec<String> {
        self.core.drain_inbox().retract_instructions()
    }

    /// Whether the last turn is over and no input waits, so that there is nothing to proceed with.
    #[must_use]
    pub fn is_idle(&self) -> bool {
        self.state().is_idle() && !self.core.inbox.has_input()
    }

    /// A handle for steering and cancelling while a turn runs.
    #[must_use]
    pub fn handle(&self) -> Handle<A> {
        Handle::new(Arc::clone(&self.core.inbox))
    }
}

/// Changes that append.
impl<A: Agent> Session<A> {
    /// Adds system text that holds from here on.
    pub fn instruct(&mut self, text: impl IntoInstruction) {
        self.core.drain_inbox().change(Change::Instruct(handle::text(text)));
    }

    /// Adds system text that the model sees for its next reply only.
    pub fn remind(&mut self, text: impl IntoInstruction) {
        self.core.drain_inbox().change(Change::Remind(handle::text(text)));
    }

    /// Offers a tool. It can run once the model has been told.
    pub fn offer(&mut self, tool: Tool<A>) {
        self.core.drain_inbox().change(Change::Tool(tool.0, true));
    }

    /// Withdraws a tool. No call of it starts, not even an approved one, until it is offered or
    /// unlocked again. A model without tool changes can only be asked to leave a server tool alone.
    pub fn withdraw(&mut self, tool: Tool<A>) {
        self.core.drain_inbox().change(Change::Tool(tool.0, false));
    }

    /// Moves to another level of effort, from the next user input on.
    pub fn set_effort(&mut self, level: Effort<A>) {
        self.core.drain_inbox().change(Change::Effort(level.0));
    }

    /// Enters a mode: its tools, its instruction, and its effort if it names one. Offers and
    /// withdrawals made since the last mode was entered are undone.
    pub fn enter(&mut self, mode: Mode<A>) {
        self.core.drain_inbox().change(Change::Enter(mode.0));
    }
}

/// Approvals.
impl<A: Agent> Session<A> {
    /// The calls that wait for a person.
    #[must_use]
    pub fn pending(&self) -> Vec<PendingCall> {
        let offered = self.offered();
        self.core.machine.pending().filter(|call| offered.contains(&call.name())).collect()
    }

    /// Lets a pending call run at the next [`proceed`](Self::proceed).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if no such call waits, or the store's error.
    pub async fn approve(&mut self, id: &str) -> Result<(), Error> {
        self.core.drain_inbox().decide(id, None)?;
        self.core.save().await
    }

    /// Answers a pending call with an error that tells the model `why`.
    ///
    /// # Errors
    ///
    /// As for [`approve`](Self::approve).
    pub async fn deny(&mut self, id: &str, why: impl Into<String>) -> Result<(), Error> {
        self.core.drain_inbox().decide(id, Some(&why.into()))?;
        self.core.save().await
    }
}

/// Context and cost.
impl<A: Agent> Session<A> {
    /// Replaces the history by a summary now, and returns whether it did.
    ///
    /// It does not if there is nothing to summarise. Nor does it inside a round of tool calls;
    /// then it happens as soon as the round is over.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Compaction`] if no summary could be made. The history is then unchanged.
    pub async fn compact(&mut self) -> Result<bool, Error> {
        let cancel = self.core.arm();
        let outcome = driver::run(&mut self.core, Goal::Compact, Options::default(), cancel, None);
        Ok(matches!(outcome.await?, Outcome::Compacted(true)))
    }

    /// The API's estimate of the input tokens of the next request, without any new input.
    ///
    /// # Errors
    ///
    /// Those of a request.
    pub async fn count_tokens(&mut self) -> Result<u64, Error> {
        self.core.count_tokens().await
    }

    /// Stops turns before any request once the session and its subagents have cost `usd` in all.
    /// The cap is stored; `f64::INFINITY` lifts it.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] for a model without prices, and [`ErrorKind::InvalidInput`] for an
    /// amount that is negative or not a number.
    pub fn limit_cost(&mut self, usd: f64) -> Result<(), Error> {
        self.core.limit_cost(usd)
    }
}

/// Branches.
impl<A: Agent> Session<A> {
    /// A copy in memory that shares the agent, and goes its own way from here. Its thinking stays
    /// valid, and it reads the same cache. Approvals do not carry over.
    #[must_use]
    pub fn fork(&self) -> Self {
        let mut fork = self.branch(self.state().fork());
        self.core.inbox.peek().into_iter().for_each(|change| fork.core.machine.change(change));
        fork
    }

    /// Like [`fork`](Self::fork), from the end of the first `turn` turns, with the mode, tools,
    /// effort and instructions of that moment. See [`Transcript::turns`].
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if that turn has not finished, or a summary has replaced it.
    pub fn fork_at(&self, turn: usize) -> Result<Self, Error> {
        let state = self.state().fork_at(turn).ok_or_else(|| {
            let turns = self.transcript().turns();
            let why =
                if turn > turns { "it has not finished" } else { "a summary has replaced it" };
            Error::new(ErrorKind::NotFound, format!("cannot fork at turn {turn} of {turns}: {why}"))
        })?;
        Ok(self.branch(state))
    }

    fn branch(&self, state: State) -> Self {
        Self { core: Box::new(self.core.branch(state)), agent: Arc::clone(&self.agent) }
    }
}

/// Read-outs. They show queued changes as made.
impl<A: Agent> Session<A> {
    /// The messages that the model has answered.
    #[must_use]
    pub fn transcript(&self) -> Transcript<'_> {
        Transcript(&self.state().history)
    }

    /// What the session has consumed, with its subagents.
    #[must_use]
    pub fn usage(&self) -> &Usage {
        &self.state().usage
    }

    /// The current mode, if the agent has modes.
    #[must_use]
    pub fn mode(&self) -> Option<Mode<A>> {
        self.core.controls().mode(&self.core.machine.plan).map(|mode| handles::mode(mode.name))
    }

    /// The current level, if the agent declares an effort.
    #[must_use]
    pub fn effort(&self) -> Option<Effort<A>> {
        self.core.controls().effort(&self.core.machine.plan).map(handles::effort)
    }

    /// The names of the offered tools, as the model knows them.
    #[must_use]
    pub fn offered(&self) -> Vec<&str> {
        self.core.machine.offered(&self.core.controls())
    }

    /// The agent, whose fields the tools use.
    #[must_use]
    pub fn agent(&self) -> &A {
        &self.agent
    }

    /// The agent's `TOOLS`, which an agent made by `session!` has no name to reach by.
    #[must_use]
    pub fn tools(&self) -> A::Tools {
        A::__handles().0
    }

    /// The agent's `EFFORT`.
    #[must_use]
    pub fn efforts(&self) -> A::Efforts {
        A::__handles().1
    }

    /// The agent's `MODES`.
    #[must_use]
    pub fn modes(&self) -> A::Modes {
        A::__handles().2
    }

    fn state(&self) -> &State {
        &self.core.machine.state
    }
}

impl<A> fmt::Debug for Session<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let machine = &self.core.machine;
        f.debug_struct("Session")
            .field("agent", &machine.plan.declaration.name)
            .field("id", &self.core.id)
            .field("messages", &machine.state.history.len())
            .finish_non_exhaustive()
    }
}
