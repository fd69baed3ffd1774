//! How each fact changes the state.

use std::sync::Arc;

use super::calls::OpenCall;
use super::fact::{ContextSize, Fact, Phase, Receipt, Seal, SentBack, TurnOptions};
use super::reply::SealedAnswer;
use super::session::State;
use super::{profile, story};
use crate::transcript::{Epoch, Next};

/// How many letters a session remembers. It is more than a holder takes out of an inbox at once.
pub(crate) const REMEMBERED_LETTERS: usize = 256;

impl State {
    pub fn apply(&mut self, mut fact: Fact) {
        fact.take_effects().into_iter().for_each(|effect| self.apply(effect));
        if let Some(mut missed) = self.missed.take() {
            missed.extend(story::news(self, &fact, None));
            self.missed = Some(missed);
        }
        if self.submission.is_some() && self.alters_request(&fact) {
            self.submission = None;
        }
        match fact {
            Fact::Submitted(submission) => self.submission = submission,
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
            Fact::Input(blocks) => {
                self.entitle(|| profile::title_of(&blocks));
                self.outbox.inputs.extend(blocks);
            }
            Fact::InputDropped(blocks) => {
                let dropped = self.outbox.inputs.iter().take(blocks);
                self.dropped_bytes += dropped.map(|block| block.json().len()).sum::<usize>();
                drop_first(&mut self.outbox.inputs, blocks);
                if self.is_idle() {
                    self.options = TurnOptions::default();
                }
                self.forget_title_if_empty();
            }
            Fact::Options(options) => self.options = options,
            Fact::Phase(phase) => {
                self.counts.starts = (self.counts.starts)
                    .wrapping_add((phase == Phase::Running && !self.phase.is_under_way()).into());
                self.phase = phase;
                if phase == Phase::Finished {
                    (self.options, self.undelivered) = (TurnOptions::default(), None);
                }
            }
            Fact::Terms { id, terms } => self.calls.set_terms(&id, terms),
            Fact::Awaited { id, awaited } => self.calls.await_result(&id, awaited),
            Fact::Tainted(since) => self.taint = Some(since),
            Fact::LastAnswer(answer) => {
                self.last_answer = Some(Arc::new(SealedAnswer::of(&answer)))
            }
            Fact::Asked { id, reason } => self.calls.ask(&id, reason),
            Fact::Detached(call) => self.calls.detach(call),
            Fact::Approved(id) => {
                self.calls.approve(&id);
                self.phase = self.phase.answered();
            }
            Fact::Started(id) => self.calls.set_started(&id, true),
            Fact::NotStarted(id) => self.calls.set_started(&id, false),
            Fact::Finished { id, result } => {
                let replaced = self.calls.get(&id).and_then(OpenCall::result);
                self.dropped_bytes += replaced.map_or(0, |block| block.json().len());
                self.calls.finish(&id, result);
                self.phase = self.phase.answered();
            }
            Fact::Sealed(seal) => self.seal(seal),
            Fact::TurnedDown(how) => self.turned_down = how,
            Fact::Undelivered(answer) => self.undelivered = answer,
            Fact::Summarized(summary) => self.summary = summary,
            Fact::Thread(thread) => self.thread = thread,
            Fact::ThinkingDropped(paths) => self.dropped_thinking.extend(paths),
            Fact::Spent { usage, .. } => {
                [&mut self.usage, &mut self.own_usage].into_iter().for_each(|sum| sum.add(&usage))
            }
            Fact::Inherited(usage) => {
                [&mut self.usage, &mut self.inherited].into_iter().for_each(|sum| sum.add(&usage))
            }
            Fact::Profile(profile) => self.profile = profile,
            Fact::Rewound(turns) => self.rewind(turns),
            Fact::Received(Receipt { letter, .. }) => {
                let letters = &mut self.counts.letters;
                letters.push(letter);
                drop_first(letters, letters.len().saturating_sub(REMEMBERED_LETTERS));
            }
            Fact::Counts(counts) => self.counts = counts,
            Fact::Missed(events) => self.missed = Some(events),
            Fact::InRun(in_run) => self.missed = (!in_run).then(Vec::new),
            Fact::Checkpoint(_) => (self.dropped_bytes, self.is_newly_compacted) = (0, false),
        }
        if !self.has_begun() {
            self.note_settings(0);
        }
    }

    fn note_settings(&mut self, turns: usize) {
        self.turn_settings.insert(turns, (Arc::clone(&self.controls), self.instructions.len()));
    }

    fn entitle(&mut self, title: impl FnOnce() -> Option<String>) {
        if let Some(title) = self.profile.title.is_none().then(title).flatten() {
            Arc::make_mut(&mut self.profile).title = Some(title);
        }
    }

    /// A title goes with the input that it was made from.
    pub(super) fn forget_title_if_empty(&mut self) {
        if self.history.len() == 0 {
            Arc::make_mut(&mut self.profile).title = profile::title_of(&self.outbox.inputs);
        }
    }

    fn seal(&mut self, seal: Seal) {
        self.entitle(|| profile::title_in(&seal.messages));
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
            self.note_summary();
        }
    }

    /// Whether a request that was sent ahead of `fact` can no longer be sealed behind it.
    fn alters_request(&self, fact: &Fact) -> bool {
        match fact {
            Fact::Finished { id, .. } => self.calls.get(id).is_some_and(|it| it.result().is_some()),
            other => matches!(
                other,
                Fact::Epoch(_)
                    | Fact::Sealed(_)
                    | Fact::InputDropped(_)
                    | Fact::InstructionsKept(_)
            ),
        }
    }

    /// A summary may draw on every message that there is, also on those that are kept behind it.
    fn note_summary(&mut self) {
        (self.counts.summarized, self.is_newly_compacted) = (self.history.len(), true);
        self.taint = self.taint.and(Some(0));
    }

    fn begin(&mut self, epoch: Epoch) {
        let only_shortens = epoch.only_shortens();
        if only_shortens {
            self.history.calls(epoch.keep.end).for_each(|call| _ = self.call_ids.remove(&call.id));
        } else {
            self.rewrites += 1;
            self.summary = None;
        }
        let has_summary = epoch.head.is_some();
        self.history = self.history.succeed(epoch);
        self.counts.summarized = self.counts.summarized.min(self.history.len());
        if has_summary {
            self.note_summary();
        }
        if !only_shortens {
            self.call_ids = self.history.calls(0).map(|call| call.id).collect();
        }
        self.call_ids.extend(self.calls.detached().iter().map(|call| call.id().to_owned()));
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
