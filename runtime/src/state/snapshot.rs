//! A state as the facts that rebuild it: for a new journal, or as a checkpoint in its own.

use std::sync::Arc;

use super::calls::Terms;
use super::controls::Controls;
use super::event::Event;
use super::fact::{Counts, Fact, Phase, Seal, Thread, TurnOptions};
use super::profile::Profile;
use super::session::State;
use crate::api::Block;
use crate::transcript::{Epoch, Next};

impl State {
    /// A checkpoint, if one is due: behind a summary, and when opening would read more that was given
    /// up than one would hold. Of the events that wait for the next run, it can hold only those of a
    /// compaction or a rewind, and otherwise has to wait for that run.
    pub(super) fn checkpoint(&self) -> Option<Fact> {
        let can_hold = |it: &Event| {
            use Event::{Compacted, Rewound, Spent};
            matches!(it, Compacted { .. } | Rewound { .. } | Spent { .. })
        };
        let is_due = self.missed.iter().flatten().all(can_hold)
            && (self.is_newly_compacted || self.is_mostly_given_up());
        let missed = || self.missed.clone().map(Fact::Missed);
        is_due.then(|| Fact::Checkpoint(self.facts().into_iter().chain(missed()).collect()))
    }

    fn is_mostly_given_up(&self) -> bool {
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
            is_newly_compacted: _,
            usage: _,
            taint,
            profile,
            counts,
            inherited,
            own_usage,
            build,
            calls,
            outbox,
            submission,
            loop_state,
            listings,
            options,
            phase,
            turned_down,
            undelivered,
            summary,
            thread,
            dropped_thinking,
        } = self;
        let mut facts = Vec::from_iter(build.clone().map(Fact::Build));
        // Ahead of the messages, so that no torn write has those without it.
        facts.extend(taint.map(Fact::Tainted));
        facts.extend((**profile != Profile::default()).then(|| Fact::Profile(Arc::clone(profile))));
        self.history_facts(&mut facts);
        facts.extend(self.last_answer().map(Fact::LastAnswer));
        facts.extend(calls.detached().iter().map(|call| Fact::Detached(call.tool_use.clone())));
        for call in calls.each() {
            let id = || call.id().to_owned();
            let terms = Some(call.terms.clone()).filter(|terms| *terms != Terms::default());
            facts.extend(terms.map(|terms| Fact::Terms { id: id(), terms }));
            facts.extend(call.is_approved().then(|| Fact::Approved(id())));
            facts.extend(call.has_started().then(|| Fact::Started(id())));
            facts.extend(call.asked.clone().map(|reason| Fact::Asked { id: id(), reason }));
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
            submission.is_some().then(|| Fact::Submitted(submission.clone())),
            (*thread != Thread::None).then_some(Fact::Thread(*thread)),
            (self.has_begun() || *counts != Counts::default())
                .then(|| Fact::Counts(counts.clone())),
            (!inherited.is_empty()).then(|| Fact::Inherited(inherited.clone())),
        ];
        facts.extend(unless_default.into_iter().flatten());
        let spent = Fact::Spent { usage: own_usage.clone(), context: None };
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
