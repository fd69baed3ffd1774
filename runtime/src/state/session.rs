//! The state itself, and how each fact changes it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::build::Build;
use super::calls::{Calls, OpenCall};
use super::controls::Controls;
use super::fact::{
    ContextSize, Fact, LoopState, Phase, Seal, SentBack, Thread, TurnOptions, TurnedDown,
};
use super::reply::{Answer, Origin, SealedAnswer};
use super::summary::WaitingSummary;
use crate::agent::plan::Plan;
use crate::agent::tool::DynamicTool;
use crate::content::Content;
use crate::model::Model;
use crate::transcript::{Epoch, History, Next, Outbox};
use crate::usage::Usage;

/// Nothing in it depends on the running declaration.
#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub history: History,
    /// Counts the epochs that moved or changed messages, so that a summary of one history is not
    /// put ahead of another.
    pub rewrites: u64,
    /// Whether nothing has been sealed in this epoch yet.
    pub fresh: bool,
    pub calls: Calls,
    /// The ids of all calls in the history, which no later one may have.
    pub call_ids: HashSet<String>,
    pub outbox: Outbox,
    pub build: Option<Build>,
    pub controls: Arc<Controls>,
    pub loop_state: LoopState,
    pub listings: BTreeMap<String, Arc<[DynamicTool]>>,
    pub instructions: Vec<Arc<str>>,
    pub options: TurnOptions,
    pub phase: Phase,
    pub turned_down: Option<TurnedDown>,
    pub undelivered: Option<Arc<Answer>>,
    pub(super) last_answer: Option<Arc<SealedAnswer>>,
    /// Whether it has read untrusted content.
    pub tainted: bool,
    pub summary: Option<Arc<WaitingSummary>>,
    pub thread: Thread,
    pub size: ContextSize,
    pub usage: Usage,
    /// The paths of the dropped thinking that has been reported in this epoch.
    pub dropped_thinking: BTreeSet<String>,
    /// The size of the input, results and instructions given up since the last [`Fact::Checkpoint`].
    pub(super) dropped_bytes: usize,
    /// The controls and the number of instructions after each number of turns, for forks.
    pub(super) turn_settings: BTreeMap<usize, (Arc<Controls>, usize)>,
}

impl State {
    pub fn apply(&mut self, fact: Fact) {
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
            Fact::Spent(usage) => self.usage.add(&usage),
            Fact::Checkpoint(_) => self.dropped_bytes = 0,
        }
        if !self.has_begun() {
            self.note_settings(0);
        }
    }

    /// Applies a fact that was read back, unless it cannot follow those before it.
    pub fn replay(&mut self, fact: Fact) -> Result<(), &'static str> {
        match &fact {
            Fact::Approved(id)
            | Fact::Started(id)
            | Fact::NotStarted(id)
            | Fact::Terms { id, .. }
            | Fact::Awaited { id, .. }
            | Fact::Finished { id, .. }
                if self.calls.get(id).is_none() =>
            {
                return Err("it names a call that is not open");
            }
            Fact::Epoch(epoch) if epoch.keep.end > self.history.len() => {
                return Err("it keeps messages that do not exist");
            }
            Fact::Summarized(Some(waiting))
                if waiting
                    .summary
                    .as_ref()
                    .is_some_and(|it| it.cut.is_none_or(|cut| cut.at > self.history.len())) =>
            {
                return Err("it keeps messages that do not exist");
            }
            Fact::Epoch(Epoch { prefix: None, .. }) | Fact::Deferred(_) | Fact::Sealed(_)
                if self.rewrites == 0 =>
            {
                return Err("no prefix comes before it");
            }
            Fact::Sealed(Seal { user: Some(user), .. })
                if user.inputs > self.outbox.inputs.len() || !self.calls.is_answered() =>
            {
                return Err("it seals input or results that were never recorded");
            }
            Fact::Sealed(Seal { user: Some(user), .. })
                if user.inputs == 0 && user.extra.is_empty() && self.calls.all().is_empty() =>
            {
                return Err("it seals an empty message");
            }
            _ => {}
        }
        self.apply(fact);
        if self.history.position().next == Next::Calls && self.calls.all().is_empty() {
            return Err("it leaves results due for calls that do not exist");
        }
        if self.calls.has_distinct_ids() { Ok(()) } else { Err("two of its calls have one id") }
    }

    /// Whether nothing is due: the last turn is over and no input waits.
    pub fn is_idle(&self) -> bool {
        self.history.position().next == Next::Rest && self.outbox.inputs.is_empty()
    }

    /// The input that has not been answered.
    pub fn waiting_input(&self) -> Option<Content> {
        (!self.outbox.inputs.is_empty()).then(|| Content::from_blocks(&self.outbox.inputs))
    }

    /// The system text that the next request would state.
    pub fn unstated_instructions(&self) -> Vec<String> {
        let lasting = self.instructions.iter().skip(self.history.announced().instructed());
        lasting.map(ToString::to_string).chain(self.outbox.reminders.clone()).collect()
    }

    /// The choice of model that is in force.
    pub fn chosen(&self, plan: &Plan) -> Model {
        plan.choice(self.loop_state.chosen.as_deref())
    }

    /// The model that requests go to: that one, or a fallback that has taken over from it.
    pub fn model(&self, plan: &Plan) -> Model {
        let fallback = self.loop_state.model.as_deref().and_then(|id| plan.fallback(id));
        fallback.unwrap_or_else(|| self.chosen(plan))
    }

    /// The answer that finished the last turn.
    pub fn last_answer(&self) -> Option<Arc<Answer>> {
        self.last_answer.as_ref().map(|answer| Arc::new(answer.read()))
    }

    /// Takes the end of the history for that. Without an `origin`, the declared model wrote it.
    pub(super) fn note_answer(&mut self, origin: Option<Origin>) {
        let origin = origin.unwrap_or_else(|| Origin {
            model: self.build.as_ref().map(|build| build.model.clone()).unwrap_or_default(),
            request_id: None,
        });
        let (messages, format) = (self.history.last_replies(), self.options.format.clone());
        self.last_answer = Some(Arc::new(SealedAnswer { messages, origin, format }));
    }

    /// Whether the first turn has been answered or is under way.
    pub(super) fn has_begun(&self) -> bool {
        self.history.len() > 0 || self.phase == Phase::Running
    }

    fn note_settings(&mut self, turns: usize) {
        self.turn_settings.insert(turns, (Arc::clone(&self.controls), self.instructions.len()));
    }

    fn seal(&mut self, seal: Seal) {
        let user = seal.user.as_ref().map(|it| self.outbox.user_message(self.calls.results(), it));
        if seal.user.as_ref().is_some_and(|user| !user.extra.is_empty()) {
            self.loop_state.sent_back.feedback = None;
        }
        drop_first(&mut self.outbox.inputs, seal.user.map_or(0, |part| part.inputs));
        drop_first(&mut self.outbox.reminders, seal.reminders);
        let reply = seal.messages.last().filter(|_| seal.position.next == Next::Calls);
        let calls = reply.map(|reply| seal.calls.unwrap_or_else(|| reply.calls().collect()));
        self.calls = Calls::new(calls.into_iter().flatten());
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
        self.call_ids = self.history.call_ids().collect();
        if self.history.position().next != Next::Calls {
            self.calls = Calls::default();
        }
        self.size = ContextSize { task: self.size.task, ..ContextSize::default() };
        self.dropped_thinking.clear();
        self.fresh = true;
    }
}

fn drop_first<T>(items: &mut Vec<T>, count: usize) {
    items.drain(..count.min(items.len()));
}
