//! How each fact changes the state.

use std::sync::Arc;

use super::calls::OpenCall;
use super::fact::{ContextSize, Fact, Phase, Seal, SentBack, TurnOptions};
use super::reply::SealedAnswer;
use super::session::State;
use super::story;
use crate::transcript::{Epoch, Next};

impl State {
    pub fn apply(&mut self, fact: Fact) {
        if let Some(mut missed) = self.missed.take() {
            missed.extend(story::news(self, &fact, None));
            self.missed = Some(missed);
        }
        match fact {
            Fact::Build(build) => self.build = Some(build),
            Fact::Epoch(epoch) => self.begin(epoch),
            Fact::Deferred(tools) => self.history.defer(tools),
            Fact::Controls(controls) => self.controls = controls,
            Fact::LoopState(loop_state) => self.loop_state = loop_state,
            Fact::Listed { slot, tools } => _ = self.listings.insert(slot, tools),
            Fact::Instructed(text) => self.instructions.push(text),
            Fact::Reminded(text) => self.outbox.reminders.push(text),
            Fact::InstructionsKept(kept) => {
                let lasting = self.instructions.drain(kept.min(self.instructions.len())..);
                let reminders = self.outbox.reminders.drain(..).map(|text| text.len());
                self.dropped_bytes +=
                    lasting.map(|text| text.len()).chain(reminders).sum::<usize>();
                self.turn_settings.values_mut().for_each(|(_, count)| *count = kept.min(*count));
            }
            Fact::Input(blocks) => self.outbox.inputs.extend(blocks),
            Fact::InputDropped(blocks) => {
                let dropped = self.outbox.inputs.iter().take(blocks);
                self.dropped_bytes += dropped.map(|block| block.json().len()).sum::<usize>();
                drop_first(&mut self.outbox.inputs, blocks);
                if self.is_idle() {
                    self.options = TurnOptions::default();
                }
            }
            Fact::Options(options) => self.options = options,
            Fact::Phase(phase) => {
                self.phase = phase;
                if phase == Phase::Finished {
                    (self.options, self.undelivered) = (TurnOptions::default(), None);
                }
            }
            Fact::Terms { id, terms } => self.calls.set_terms(&id, terms),
            Fact::Awaited { id, awaited } => self.calls.await_result(&id, awaited),
            Fact::Tainted => self.tainted = true,
            Fact::LastAnswer(answer) => {
                self.last_answer = Some(Arc::new(SealedAnswer::of(&answer)))
            }
            Fact::Asked { .. } => {}
            Fact::Detached(call) => self.calls.detach(call),
            Fact::Approved(id) => self.calls.approve(&id),
            Fact::Started(id) => self.calls.set_started(&id, true),
            Fact::NotStarted(id) => self.calls.set_started(&id, false),
            Fact::Finished { id, result } => {
                let replaced = self.calls.get(&id).and_then(OpenCall::result);
                self.dropped_bytes += replaced.map_or(0, |block| block.json().len());
                self.calls.finish(&id, result);
            }
            Fact::Sealed(seal) => self.seal(seal),
            Fact::TurnedDown(how) => self.turned_down = how,
            Fact::Undelivered(answer) => self.undelivered = answer,
            Fact::Summarized(summary) => self.summary = summary,
            Fact::Thread(thread) => self.thread = thread,
            Fact::ThinkingDropped(paths) => self.dropped_thinking.extend(paths),
            Fact::Spent { usage, .. } => self.usage.add(&usage),
            Fact::InRun(in_run) => self.missed = (!in_run).then(Vec::new),
            Fact::Checkpoint(_) => self.dropped_bytes = 0,
        }
        if !self.has_begun() {
            self.note_settings(0);
        }
    }

    fn note_settings(&mut self, turns: usize) {
        self.turn_settings.insert(turns, (Arc::clone(&self.controls), self.instructions.len()));
    }

    fn seal(&mut self, seal: Seal) {
        let user = seal.user.as_ref().map(|it| self.user_message(it, true));
        let (inputs, late) = seal.user.as_ref().map_or((0, 0), |user| (user.inputs, user.late));
        if seal.user.as_ref().is_some_and(|user| !user.extra.is_empty()) {
            self.loop_state.sent_back.feedback = None;
        }
        drop_first(&mut self.outbox.inputs, inputs);
        drop_first(&mut self.outbox.reminders, seal.reminders);
        let reply = seal.messages.last().filter(|_| seal.position.next == Next::Calls);
        let calls = reply.map(|reply| seal.calls.unwrap_or_else(|| reply.calls().collect()));
        self.calls.succeed(calls.into_iter().flatten(), late);
        self.call_ids.extend(self.calls.all().iter().map(|call| call.id().to_owned()));
        for (id, result) in seal.void {
            self.calls.finish(&id, result);
        }
        let messages = user.into_iter().chain(seal.messages).collect();
        self.history.append(messages, seal.betas, seal.position);
        if self.history.position().next == Next::Rest {
            self.note_settings(self.history.position().turns);
            self.note_answer(seal.origin);
            (self.loop_state.budget_used, self.loop_state.sent_back) = (None, SentBack::default());
        }
        (self.size, self.fresh, self.undelivered) = (seal.size, false, None);
        if seal.restart {
            let keep = self.history.len().saturating_sub(1)..self.history.len();
            self.begin(self.history.keeping(keep));
        }
    }

    fn begin(&mut self, epoch: Epoch) {
        if !epoch.only_shortens() {
            self.rewrites += 1;
            self.summary = None;
        }
        self.history = self.history.succeed(epoch);
        let detached = self.calls.detached().iter().map(|call| call.id().to_owned());
        self.call_ids = self.history.calls().map(|call| call.id).chain(detached).collect();
        if self.history.position().next != Next::Calls {
            self.calls.succeed(std::iter::empty(), 0);
        }
        self.size = ContextSize { task: self.size.task, ..ContextSize::default() };
        self.dropped_thinking.clear();
        self.fresh = true;
    }
}

fn drop_first<T>(items: &mut Vec<T>, count: usize) {
    items.drain(..count.min(items.len()));
}
