//! Copies of a state: as a fork in memory, or as the facts that rebuild it in a store.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::calls::{Awaited, Terms};
use super::controls::Controls;
use super::fact::{Fact, LoopState, Phase, Seal, Thread, TurnOptions};
use super::session::State;
use crate::api::Block;
use crate::transcript::{Epoch, History, Next, Outbox};

impl State {
    /// A branch. What can be used only once stays with the original: an approval, an answer that
    /// was not received, the server's thread. So does a summary from the background, since whether
    /// that has arrived yet is a matter of time.
    pub fn fork(&self) -> Self {
        let mut fork = Self { undelivered: None, summary: None, missed: None, ..self.clone() };
        fork.calls.revoke_approvals();
        fork.thread = fork.thread.ended();
        fork
    }

    /// A branch as it was after `turns` turns, unless a summary has swallowed that point.
    pub fn fork_at(&self, turns: usize) -> Option<Self> {
        let mut positions = self.history.entries().iter().map(|entry| entry.position.as_ref());
        let messages = match turns {
            0 => 0,
            _ => {
                1 + positions.position(|it| {
                    it.is_some_and(|it| it.next == Next::Rest && it.turns == turns)
                })?
            }
        };
        let (controls, instructions) = self.turn_settings.get(&turns)?.clone();
        let mut fork =
            Self { outbox: Outbox::default(), controls, turned_down: None, ..self.fork() };
        fork.instructions.truncate(instructions);
        fork.turn_settings.retain(|turn, _| *turn <= turns);
        let LoopState { drop_block, chosen, model, container, cost_cap, user_id, .. } =
            fork.loop_state;
        let switches = self.loop_state.switches || fork.controls.model != chosen;
        fork.loop_state = LoopState {
            drop_block,
            chosen,
            switches,
            model,
            container,
            cost_cap,
            user_id,
            ..LoopState::default()
        };
        fork.apply(Fact::Phase(Phase::Finished));
        fork.apply(Fact::Epoch(self.history.keeping(0..messages)));
        if messages < self.history.len() {
            fork.take_back_calls(&self.history);
        }
        match turns {
            0 => fork.last_answer = None,
            _ if turns < self.history.position().turns => fork.note_answer(None),
            _ => {}
        }
        Some(fork)
    }

    /// Leaves those calls in the background that were open where this history, the start of `whole`,
    /// ends. At the end of a turn, each of them was waiting for its result.
    fn take_back_calls(&mut self, whole: &History) {
        let mut kept: HashMap<_, _> = self.history.calls().map(|it| (it.id.clone(), it)).collect();
        let later = whole.calls().map(|call| call.id).filter(|id| !kept.contains_key(id));
        let later: HashSet<String> = later.collect();
        self.calls.retain_detached(|id| !later.contains(id));
        for (id, call) in
            whole.late_results(self.history.len()).filter_map(|id| kept.remove_entry(&id))
        {
            self.apply(Fact::Detached(call));
            self.apply(Fact::Awaited { id, awaited: Awaited { note: None, deadline: None } });
        }
    }

    /// Whether opening would read more that was given up than a checkpoint would hold.
    pub(super) fn wants_checkpoint(&self) -> bool {
        let prefix = self.history.prefix();
        let tools = prefix.tools.iter().map(|tool| &*tool.definition);
        let waiting = self.unsealed().map(Block::json);
        let reminders = self.outbox.reminders.iter().map(String::as_str);
        let context = prefix.context.iter().map(|slot| &slot.text);
        let texts =
            self.instructions.iter().chain([&prefix.system]).chain(context).map(|text| &**text);
        let rest: usize = tools.chain(waiting).chain(reminders).chain(texts).map(str::len).sum();
        self.dropped_bytes > (self.history.bytes(0..self.history.len()) + rest).max(64 * 1024)
    }

    /// Facts that lead from nothing to this state.
    pub fn facts(&self) -> Vec<Fact> {
        // Every field is named, so that a new one cannot be forgotten here.
        let Self {
            history: _,
            call_ids: _,
            rewrites: _,
            fresh: _,
            size: _,
            controls: _,
            instructions: _,
            turn_settings: _,
            dropped_bytes: _,
            last_answer: _,
            missed,
            tainted,
            build,
            calls,
            outbox,
            loop_state,
            listings,
            options,
            phase,
            turned_down,
            undelivered,
            summary,
            thread,
            usage,
            dropped_thinking,
        } = self;
        let mut facts = Vec::from_iter(build.clone().map(Fact::Build));
        // Ahead of the messages, so that no torn write has those without it.
        facts.extend(tainted.then_some(Fact::Tainted));
        self.history_facts(&mut facts);
        facts.extend(self.last_answer().map(Fact::LastAnswer));
        facts.extend(calls.detached().iter().map(|call| Fact::Detached(call.tool_use.clone())));
        for call in calls.each() {
            let id = || call.id().to_owned();
            let terms = Some(call.terms.clone()).filter(|terms| *terms != Terms::default());
            facts.extend(terms.map(|terms| Fact::Terms { id: id(), terms }));
            facts.extend(call.is_approved().then(|| Fact::Approved(id())));
            facts.extend(call.has_started().then(|| Fact::Started(id())));
            let awaited = call.awaited().cloned();
            facts.extend(awaited.map(|awaited| Fact::Awaited { id: id(), awaited }));
            facts.extend(call.result().cloned().map(|result| Fact::Finished { id: id(), result }));
        }
        facts.extend(outbox.reminders.iter().cloned().map(Fact::Reminded));
        let listed = listings.clone().into_iter().map(|(slot, tools)| Fact::Listed { slot, tools });
        facts.extend(listed);
        let unless_default = [
            (!outbox.inputs.is_empty()).then(|| Fact::Input(outbox.inputs.clone())),
            (!dropped_thinking.is_empty())
                .then(|| Fact::ThinkingDropped(dropped_thinking.iter().cloned().collect())),
            (self.has_begun() || *phase != Phase::Unknown).then_some(Fact::Phase(*phase)),
            (*options != TurnOptions::default()).then(|| Fact::Options(options.clone())),
            turned_down.is_some().then_some(Fact::TurnedDown(*turned_down)),
            undelivered.is_some().then(|| Fact::Undelivered(undelivered.clone())),
            summary.is_some().then(|| Fact::Summarized(summary.clone())),
            (*thread != Thread::None).then_some(Fact::Thread(*thread)),
        ];
        facts.extend(unless_default.into_iter().flatten());
        let spent = Fact::Spent { usage: usage.clone(), context: None };
        facts.extend([Fact::LoopState(loop_state.clone()), spent]);
        facts.extend(missed.is_some().then_some(Fact::InRun(false)));
        facts
    }

    /// The messages, with the settings that each turn ended under, and then the present ones.
    fn history_facts(&self, facts: &mut Vec<Fact>) {
        let prefix = Some(Arc::clone(self.history.prefix()));
        let betas = self.history.betas().iter().cloned().collect();
        facts.push(Fact::Epoch(Epoch { prefix, betas, ..Epoch::default() }));

        let mut stated = (Arc::<Controls>::default(), 0);
        let mut state = |facts: &mut Vec<Fact>, settings: Option<&(Arc<Controls>, usize)>| {
            let Some((controls, instructions)) = settings else { return };
            if stated.0 != *controls {
                facts.push(Fact::Controls(Arc::clone(controls)));
            }
            let new = self.instructions.get(stated.1..*instructions).unwrap_or_default();
            facts.extend(new.iter().cloned().map(Fact::Instructed));
            stated = (Arc::clone(controls), stated.1.max(*instructions));
        };
        state(facts, self.turn_settings.get(&0));
        // Whatever is set from here on does not belong ahead of the first turn.
        facts.extend(self.has_begun().then_some(Fact::Phase(Phase::Running)));

        let mut messages = Vec::new();
        for entry in self.history.entries() {
            messages.push(self.history.message(entry));
            let Some(position) = entry.position.clone() else { continue };
            state(
                facts,
                self.turn_settings.get(&position.turns).filter(|_| position.next == Next::Rest),
            );
            let (messages, size) = (std::mem::take(&mut messages), self.size.clone());
            facts.push(Fact::Sealed(Seal { messages, position, size, ..Seal::default() }));
        }
        state(facts, Some(&(Arc::clone(&self.controls), self.instructions.len())));
        if self.fresh && self.history.len() > 0 {
            facts.push(Fact::Epoch(self.history.keeping(0..self.history.len())));
        }
    }
}
