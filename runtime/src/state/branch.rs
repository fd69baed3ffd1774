//! A state that goes another way from here or from an earlier turn: as a fork, or in place.

use std::collections::{HashMap, HashSet};

use super::calls::Awaited;
use super::fact::{Fact, LoopState, Phase};
use super::session::State;
use crate::transcript::{History, Next, Outbox, Position};
use crate::usage::Usage;

impl State {
    /// A branch, to which all that has been spent is inherited. No letter is meant for it.
    pub fn fork(&self) -> Self {
        self.clone().into_fork()
    }

    /// A branch as it was after `turns` turns, unless a summary has swallowed that point.
    pub fn fork_at(&self, turns: usize) -> Option<Self> {
        self.back_to(turns).map(Self::into_fork)
    }

    /// How many messages there were after `turns` turns, if the session can go back to there.
    pub fn end_of_turn(&self, turns: usize) -> Option<usize> {
        let mut positions = self.history.entries().iter().map(|entry| entry.position.as_ref());
        let is_end =
            |it: Option<&Position>| it.is_some_and(|it| it.next == Next::Rest && it.turns == turns);
        let messages =
            if turns == 0 { Some(0) } else { positions.position(is_end).map(|it| it + 1) };
        messages.filter(|_| self.turn_settings.contains_key(&turns))
    }

    pub(super) fn rewind(&mut self, turns: usize) {
        let Some(mut back) = self.back_to(turns) else { return };
        let (kept, all) = (back.history.len(), self.history.len());
        // Each opening copies what is kept once more, so many small rewinds call for a checkpoint too.
        back.dropped_bytes += self.history.bytes(kept..all) + self.history.bytes(0..kept) / 32;
        back.taint.take_if(|free_turns| turns <= *free_turns);
        // A summary that is under way is of the history that is given up.
        back.rewrites += 1;
        *self = Self { missed: self.missed.take(), ..back };
    }

    fn into_fork(self) -> Self {
        let mut fork = self.without_claims();
        (fork.inherited, fork.own_usage) = (fork.usage.clone(), Usage::default());
        fork.counts.letters.clear();
        fork
    }

    /// Without what can be used only once: an approval, an answer that was not received, the server's
    /// thread, an item of a batch. A summary from the background goes too, since whether that has arrived yet is a
    /// matter of time.
    fn without_claims(self) -> Self {
        let mut state =
            Self { undelivered: None, submission: None, summary: None, missed: None, ..self };
        state.calls.revoke_approvals();
        state.thread = state.thread.ended();
        state
    }

    fn back_to(&self, turns: usize) -> Option<Self> {
        let messages = self.end_of_turn(turns)?;
        let (controls, instructions) = self.turn_settings.get(&turns)?.clone();
        let mut back = Self {
            outbox: Outbox::default(),
            controls,
            turned_down: None,
            ..self.clone().without_claims()
        };
        back.instructions.truncate(instructions);
        back.turn_settings.retain(|turn, _| *turn <= turns);
        let LoopState { drop_block, chosen, model, container, cost_cap, user_id, .. } =
            back.loop_state;
        let switches = self.loop_state.switches || back.controls.model != chosen;
        back.loop_state = LoopState {
            drop_block,
            chosen,
            switches,
            model,
            container,
            cost_cap,
            user_id,
            ..LoopState::default()
        };
        back.apply(Fact::Phase(Phase::Finished));
        back.apply(Fact::Epoch(self.history.keeping(0..messages)));
        back.size.cache_key = self.size.cache_key.filter(|_| messages > 0);
        if messages < self.history.len() {
            back.take_back_calls(&self.history);
        }
        match turns {
            0 => back.last_answer = None,
            _ if turns < self.history.position().turns => back.note_answer(None),
            _ => {}
        }
        back.forget_title_if_empty();
        Some(back)
    }

    /// Leaves those calls in the background that were open where this history, the start of `whole`,
    /// ends. At the end of a turn, each of them was waiting for its result.
    fn take_back_calls(&mut self, whole: &History) {
        let later: HashSet<String> = whole.calls(self.history.len()).map(|call| call.id).collect();
        self.calls.retain_detached(|id| !later.contains(id));
        let ended = whole.late_results(self.history.len()).filter(|id| !later.contains(id));
        let ended: Vec<String> = ended.collect();
        if ended.is_empty() {
            return;
        }
        let mut kept: HashMap<_, _> = self.history.calls(0).map(|it| (it.id.clone(), it)).collect();
        for (id, call) in ended.iter().filter_map(|id| kept.remove_entry(id)) {
            self.apply(Fact::Detached(call));
            self.apply(Fact::Awaited { id, awaited: Awaited { note: None, deadline: None } });
        }
    }
}
