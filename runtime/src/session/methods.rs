//! What a session offers beside turns and storage.

use std::sync::Arc;

use super::agent::Agent;
use super::handle::Handle;
use super::instruction::{self, IntoInstruction};
use super::runner;
use super::typed::Session;
use crate::agent::handles::{self, Effort, Mode, Tool};
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::state::{Controls, State, check_priced};
use crate::transcript::Transcript;
use crate::turn::{Change, Input, Machine, PendingCall, Status};
use crate::usage::{PER_DOLLAR, Usage};

/// Getting on.
impl<A: Agent> Session<A> {
    /// The way out when the API will not take what is unanswered: drops that input, which is
    /// returned, and turns those tool results into errors.
    ///
    /// If the API turned down a request in the middle of one of its own tools, where nothing can
    /// be added, the reply that began that call is given up as well.
    pub fn retract(&mut self) -> Option<Content> {
        let input = self.core.drain_inbox().state().waiting_input();
        self.core.machine.handle(Input::Change(Change::Retract));
        input
    }

    /// The way out when the API will not take a text of [`instruct`](Self::instruct) or
    /// [`remind`](Self::remind): drops all that the next request would state, and returns them.
    /// Right after a compaction, that is every lasting instruction.
    pub fn retract_instructions(&mut self) -> Vec<String> {
        let texts = self.core.drain_inbox().state().unstated_instructions();
        self.core.machine.handle(Input::Change(Change::RetractInstructions));
        texts
    }

    /// Whether the last turn is over and no input waits, so that there is nothing to proceed with.
    #[must_use]
    pub fn is_idle(&self) -> bool {
        self.core.preview(|machine| machine.state().is_idle())
    }

    /// What the session needs next. Unlike [`is_idle`](Self::is_idle), it tells a turn that a crash
    /// has interrupted from one that a person has cancelled.
    #[must_use]
    pub fn status(&self) -> Status {
        self.core.preview(|machine| match pending(machine).next() {
            Some(_) => Status::AwaitingApproval,
            None => machine.status(),
        })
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
        self.core.change(Change::Instruct(instruction::text(text)));
    }

    /// Adds system text that the model sees for its next reply only.
    pub fn remind(&mut self, text: impl IntoInstruction) {
        self.core.change(Change::Remind(instruction::text(text)));
    }

    /// Offers a tool. It can run once the model has been told.
    pub fn offer(&mut self, tool: Tool<A>) {
        self.core.change(Change::Tool(tool.0, true));
    }

    /// Withdraws a tool. No call of it starts, not even an approved one, until it is offered or
    /// unlocked again. A model without tool changes can only be asked to leave a server tool alone.
    pub fn withdraw(&mut self, tool: Tool<A>) {
        self.core.change(Change::Tool(tool.0, false));
    }

    /// Moves to another level of effort, from the next user input on.
    pub fn set_effort(&mut self, level: Effort<A>) {
        self.core.change(Change::Effort(level.0));
    }

    /// Enters a mode: its tools, its instruction, and its effort if it names one. Offers and
    /// withdrawals made since the last mode was entered are undone.
    pub fn enter(&mut self, mode: Mode<A>) {
        self.core.change(Change::Enter(mode.0));
    }
}

/// Approvals.
impl<A: Agent> Session<A> {
    /// The calls that wait for a person.
    #[must_use]
    pub fn pending(&self) -> Vec<PendingCall> {
        self.core.preview(|machine| pending(machine).collect())
    }

    /// Lets a pending call run at the next [`proceed`](Self::proceed).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if no such call waits; nothing has changed then.
    ///
    /// [`ErrorKind::Store`] means that the decision is made, and not yet known to be stored. It
    /// stands: the next save, turn or close stores it, and the call does not run before that. To
    /// take it back, [`deny`](Self::deny) the call.
    pub async fn approve(&mut self, id: &str) -> Result<(), Error> {
        self.decide(id, Change::Approve(id.to_owned())).await
    }

    /// Answers a pending call with an error that tells the model `why`.
    ///
    /// # Errors
    ///
    /// As for [`approve`](Self::approve).
    pub async fn deny(&mut self, id: &str, why: impl Into<String>) -> Result<(), Error> {
        self.decide(id, Change::Deny { id: id.to_owned(), why: why.into() }).await
    }

    async fn decide(&mut self, id: &str, decision: Change) -> Result<(), Error> {
        if !self.core.drain_inbox().can_decide(id) {
            let message = format!("no call with the id {id:?} waits for approval; see `pending()`");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        self.core.change(decision);
        self.core.save().await.map_err(|error| match error.kind() {
            ErrorKind::Store => {
                error.with_way_on(Some("the decision stands, and `save()` stores it"))
            }
            _ => error,
        })
    }
}

/// Cost.
impl<A: Agent> Session<A> {
    /// The API's estimate of the input tokens of the next request, without any new input.
    ///
    /// # Errors
    ///
    /// Those of a request.
    pub async fn count_tokens(&mut self) -> Result<u64, Error> {
        self.core.client.admit_plan(self.core.machine.plan())?;
        self.core.list_all().await;
        let request = self.core.drain_inbox().next_request()?;
        self.core.client.count_tokens(request).await
    }

    /// Stops turns before any request once the session and its subagents have cost `usd` in all.
    /// The cap is stored; `f64::INFINITY` lifts it.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] for a model without prices, and [`ErrorKind::InvalidInput`] for an
    /// amount that is negative or not a number.
    pub fn limit_cost(&mut self, usd: f64) -> Result<(), Error> {
        if usd.is_nan() || usd < 0.0 {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format!("{usd} is not an amount to spend"),
            ));
        }
        let (cap, machine) =
            (usd.is_finite().then(|| (usd * PER_DOLLAR).round() as u64), &self.core.machine);
        if cap.is_some() {
            check_priced(&machine.state().model(machine.plan()), machine.is_fast())?;
        }
        self.core.change(Change::CostCap(cap));
        Ok(())
    }
}

/// Branches.
impl<A: Agent> Session<A> {
    /// A copy in memory that shares the agent, and goes its own way from here. Its thinking stays
    /// valid, and it reads the same cache. Approvals do not carry over.
    #[must_use]
    pub fn fork(&self) -> Self {
        let fork = self.branch(self.state().fork());
        self.core.inbox.peek().into_iter().for_each(|change| fork.core.inbox.push(change));
        fork
    }

    /// Like [`fork`](Self::fork), from the end of the first `turn` turns, with the mode, tools,
    /// effort and instructions of that moment. See [`Transcript::turns`].
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if that turn has not finished, or a summary has replaced it.
    pub fn fork_at(&self, turn: usize) -> Result<Self, Error> {
        let state =
            self.core.preview(|machine| machine.state().fork_at(turn)).ok_or_else(|| {
                let turns = self.transcript().turns();
                let why =
                    if turn > turns { "it has not finished" } else { "a summary has replaced it" };
                Error::new(
                    ErrorKind::NotFound,
                    format!("cannot fork at turn {turn} of {turns}: {why}"),
                )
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
        self.controls().mode(self.core.machine.plan()).map(|mode| handles::mode(mode.name))
    }

    /// The current level, if the agent declares an effort.
    #[must_use]
    pub fn effort(&self) -> Option<Effort<A>> {
        self.controls().effort(self.core.machine.plan()).map(handles::effort)
    }

    /// The names of the offered tools, as the model knows them.
    #[must_use]
    pub fn offered(&self) -> Vec<&str> {
        self.core.machine.offered(&self.controls())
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

    fn controls(&self) -> Arc<Controls> {
        self.core.preview(|machine| Arc::clone(&machine.state().controls))
    }

    fn state(&self) -> &State {
        self.core.machine.state()
    }
}

/// A turn answers a call with unreadable arguments itself, but may have been interrupted before
/// that, and a deploy may have changed the tool.
fn pending(machine: &Machine) -> impl Iterator<Item = PendingCall> {
    let readable =
        machine.pending().filter(|(call, tool)| runner::check(tool, call.input()).is_ok());
    readable.map(|(call, _)| call)
}
