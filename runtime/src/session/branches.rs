//! Going another way: on a fork, or in place.

use std::sync::Arc;

use super::agent::Agent;
use super::taint::Taint;
use super::typed::Session;
use crate::eraser::Eraser;
use crate::error::{Error, ErrorKind};
use crate::state::State;
use crate::turn::{Change, Input};

/// Branches.
impl<A: Agent> Session<A> {
    /// A copy in memory that shares the agent, and goes its own way from here. Its thinking stays
    /// valid, and it reads the same cache. Approvals do not carry over.
    #[must_use]
    pub fn fork(&self) -> Self {
        self.with_queued(self.core.machine.state().fork(), |change| change)
    }

    /// Like [`fork`](Self::fork), from the end of the first `turn` turns, with the mode, tools,
    /// effort and instructions of that moment. See [`Transcript::turns`](crate::Transcript::turns).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if that turn has not finished, or a summary has replaced it.
    pub fn fork_at(&self, turn: usize) -> Result<Self, Error> {
        let state = self.core.preview(|machine| machine.state().fork_at(turn));
        Ok(self.branch(state.ok_or_else(|| self.out_of_reach("fork at", turn))?))
    }

    /// Goes back to where [`fork_at`](Self::fork_at) would begin, in place. Input that waits and calls
    /// that were made since are given up, and so is the mark of untrusted content that was read since.
    /// What they have cost stays counted, and the journal keeps them.
    ///
    /// # Errors
    ///
    /// As for `fork_at`; nothing has changed then.
    pub fn rewind(&mut self, turn: usize) -> Result<(), Error> {
        if self.core.drain_inbox().state().end_of_turn(turn).is_none() {
            return Err(self.out_of_reach("rewind to", turn));
        }
        let core = &mut *self.core;
        core.intake.retract_input();
        core.machine.handle(Input::Change(Change::Rewind(turn)));
        if core.taint.is_set() && !core.machine.state().is_tainted() {
            // The subagents of the turns that are given up keep the old mark.
            core.taint = Taint::default();
        }
        Ok(())
    }

    /// Like [`fork`](Self::fork), with `[removed]` wherever `text` stands, also if it is escaped for JSON.
    /// The thinking and the summaries that were made since it first appeared are left out, and a call
    /// whose arguments held it does not run.
    ///
    /// To erase the text from a store, [`save`](Self::save) the original, [`persist`](Self::persist) this fork and
    /// [`delete`](crate::Store::delete) the original.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] if `text` is blank, or stands in the agent's own declaration.
    pub fn fork_without(&self, text: &str) -> Result<Self, Error> {
        let invalid = |why| Error::new(ErrorKind::InvalidInput, why);
        let eraser = Eraser::new(text).ok_or_else(|| invalid("the text to remove is blank"))?;
        if self.core.machine.plan().holds(&eraser) {
            return Err(invalid(
                "the text stands in the agent's declaration, which would bring it back",
            ));
        }
        let state = self.core.machine.state().fork_without(&eraser);
        Ok(self.with_queued(state, |change| change.without(&eraser)))
    }

    /// A branch that gets what handles have queued too. A letter is for the original alone.
    fn with_queued(&self, state: State, edit: impl Fn(Change) -> Change) -> Self {
        let fork = self.branch(state);
        let queued = self.core.queued().into_iter().filter(|change| change.letter().is_none());
        queued.for_each(|change| fork.core.inbox.push(edit(change)));
        fork
    }

    fn branch(&self, state: State) -> Self {
        Self { core: Box::new(self.core.branch(state)), agent: Arc::clone(&self.agent) }
    }

    fn out_of_reach(&self, verb: &str, turn: usize) -> Error {
        let turns = self.transcript().turns();
        let why = if turn > turns { "it has not finished" } else { "a summary has replaced it" };
        Error::new(ErrorKind::NotFound, format!("cannot {verb} turn {turn} of {turns}: {why}"))
    }
}
