//! Copies of a state: as a fork in memory, or as the facts that rebuild it in a store.

use std::sync::Arc;

use super::fact::{Controls, Fact, LoopState, Seal};
use super::state::State;
use crate::transcript::{Epoch, Next, Outbox, Stage};

impl State {
    /// A branch. An approval is for one run of a call, so it stays with the original.
    pub fn fork(&self) -> Self {
        let mut fork = self.clone();
        fork.outbox.calls_mut().iter_mut().for_each(|call| call.approved = false);
        fork
    }

    /// A branch as it was after `turns` turns, unless a summary has swallowed that point.
    pub fn fork_at(&self, turns: usize) -> Option<Self> {
        let (messages, (controls, instructions)) = if turns == 0 {
            (0, Default::default())
        } else {
            let mut ends = self.history.entries().iter().map(|entry| entry.end.as_ref());
            let rest =
                ends.position(|end| end.is_some_and(|e| e.then == Next::Rest && e.turns == turns))?;
            (rest + 1, self.turn_settings.get(&turns)?.clone())
        };
        let mut fork = Self { outbox: Outbox::default(), controls, ..self.clone() };
        fork.instructions.truncate(instructions);
        fork.turn_settings.retain(|turn, _| *turn <= turns);
        let LoopState { drop_block, model, container, cost_cap, .. } = fork.choices;
        fork.choices = LoopState { drop_block, model, container, cost_cap, ..LoopState::default() };
        fork.apply(Fact::Epoch(self.history.keeping(0..messages)));
        Some(fork)
    }

    /// Facts that lead from nothing to this state.
    pub fn facts(&self) -> Vec<Fact> {
        let prefix = Some(Arc::clone(self.history.prefix()));
        let betas = self.history.betas().iter().cloned().collect();
        let mut facts = Vec::from_iter(self.build.clone().map(Fact::Build));
        facts.push(Fact::Epoch(Epoch { prefix, betas, ..Epoch::default() }));

        let mut stated = (Arc::<Controls>::default(), 0);
        let mut state = |facts: &mut Vec<Fact>, controls: &Arc<Controls>, instructions: usize| {
            if stated.0 != *controls {
                facts.push(Fact::Controls(Arc::clone(controls)));
            }
            let new = self.instructions.get(stated.1..instructions).unwrap_or_default();
            facts.extend(new.iter().cloned().map(Fact::Instructed));
            stated = (Arc::clone(controls), instructions.max(stated.1));
        };

        let mut messages = Vec::new();
        for entry in self.history.entries() {
            messages.push(self.history.message(entry));
            let Some(end) = entry.end.clone() else { continue };
            if let (Next::Rest, Some((controls, count))) =
                (end.then, self.turn_settings.get(&end.turns))
            {
                state(&mut facts, controls, *count);
            }
            let (messages, gauge) = (std::mem::take(&mut messages), self.gauge.clone());
            facts.push(Fact::Sealed(Seal { messages, end, gauge, ..Seal::default() }));
        }
        state(&mut facts, &self.controls, self.instructions.len());
        if self.fresh && self.history.len() > 0 {
            facts.push(Fact::Epoch(self.history.keeping(0..self.history.len())));
        }

        for call in self.outbox.calls() {
            let id = || call.id.clone();
            facts.extend(call.approved.then(|| Fact::Approved(id())));
            facts.extend(call.tried.then(|| Fact::Started(id())));
            if let Stage::Done(block) = &call.stage {
                facts.push(Fact::Finished { id: id(), block: block.clone() });
            }
        }
        facts.extend(self.outbox.reminders.iter().cloned().map(Fact::Reminded));
        if !self.outbox.inputs.is_empty() {
            facts.push(Fact::Input(self.outbox.inputs.clone()));
        }
        if !self.dropped.is_empty() {
            facts.push(Fact::ThinkingDropped(self.dropped.iter().cloned().collect()));
        }
        facts.extend([Fact::LoopState(self.choices.clone()), Fact::Spent(self.usage.clone())]);
        facts
    }
}
