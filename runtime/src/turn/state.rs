//! All that a session is, as the sum of its facts. It does not depend on any declaration.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::drift::Build;
use super::fact::{ContextSize, Controls, Fact, LoopState, Seal};
use crate::transcript::{Epoch, History, Next, Outbox, Stage};
use crate::usage::Usage;

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub history: History,
    /// Counts epochs, so that work begun in one is not applied to another.
    pub epoch: u64,
    /// Whether nothing has been sealed in this epoch yet.
    pub fresh: bool,
    pub outbox: Outbox,
    pub build: Option<Build>,
    pub controls: Arc<Controls>,
    pub choices: LoopState,
    pub instructions: Vec<Arc<str>>,
    pub gauge: ContextSize,
    pub usage: Usage,
    /// The paths of the dropped thinking that has been reported in this epoch.
    pub(super) dropped: BTreeSet<String>,
    /// The controls and the number of instructions at the end of each turn, for forks.
    pub(super) turn_settings: BTreeMap<usize, (Arc<Controls>, usize)>,
    /// The size of the input that has been given up since the last [`Fact::Checkpoint`].
    pub(super) dropped_bytes: usize,
}

impl State {
    pub fn apply(&mut self, fact: Fact) {
        match fact {
            Fact::Build(build) => self.build = Some(build),
            Fact::Epoch(epoch) => self.begin(epoch),
            Fact::Controls(controls) => self.controls = controls,
            Fact::LoopState(choices) => self.choices = choices,
            Fact::Instructed(text) => self.instructions.push(text),
            Fact::Reminded(text) => self.outbox.reminders.push(text),
            Fact::InstructionsKept(kept) => {
                self.outbox.reminders.clear();
                self.instructions.truncate(kept);
                self.turn_settings.values_mut().for_each(|(_, count)| *count = kept.min(*count));
            }
            Fact::Input(blocks) => self.outbox.inputs.extend(blocks),
            Fact::InputDropped(blocks) => {
                let dropped = self.outbox.inputs.iter().take(blocks);
                self.dropped_bytes += dropped.map(String::len).sum::<usize>();
                drop_first(&mut self.outbox.inputs, blocks);
            }
            Fact::Approved(id) => {
                if let Some(call) = self.outbox.call_mut(&id) {
                    call.approved = true;
                }
            }
            Fact::Started(id) => self.stage(&id, Stage::Cleared),
            Fact::Finished { id, block } => self.stage(&id, Stage::Done(block)),
            Fact::Sealed(seal) => self.seal(seal),
            Fact::ThinkingDropped(paths) => self.dropped.extend(paths),
            Fact::Spent(usage) => self.usage.add(&usage),
            Fact::Checkpoint(_) => self.dropped_bytes = 0,
        }
    }

    /// Applies a fact that was read back, unless it cannot follow those before it.
    pub fn replay(&mut self, fact: Fact) -> Result<(), &'static str> {
        match &fact {
            Fact::Approved(id) | Fact::Started(id) | Fact::Finished { id, .. }
                if self.outbox.call(id).is_none() =>
            {
                return Err("it names a call that is not open");
            }
            // The process that wrote this may have got as far as running the call.
            Fact::Started(id) => {
                self.outbox.call_mut(id).into_iter().for_each(|call| call.tried = true);
                return Ok(());
            }
            Fact::Epoch(epoch) if epoch.keep.end > self.history.len() => {
                return Err("it keeps messages that do not exist");
            }
            Fact::Epoch(Epoch { prefix: None, .. }) | Fact::Sealed(_) if self.epoch == 0 => {
                return Err("no prefix comes before it");
            }
            Fact::Sealed(Seal { user: Some(user), .. })
                if user.inputs > self.outbox.inputs.len() || !self.outbox.is_answered() =>
            {
                return Err("it seals input or results that were never recorded");
            }
            Fact::Sealed(Seal { user: Some(user), .. })
                if user.inputs == 0 && user.extra.is_empty() && self.outbox.calls().is_empty() =>
            {
                return Err("it seals an empty message");
            }
            _ => {}
        }
        self.apply(fact);
        if self.history.end().then == Next::Calls && self.outbox.calls().is_empty() {
            return Err("it leaves results due for calls that do not exist");
        }
        if self.outbox.has_distinct_ids() { Ok(()) } else { Err("two of its calls have one id") }
    }

    /// Whether nothing is due: the last turn is over and no input waits.
    pub fn is_idle(&self) -> bool {
        self.history.end().then == Next::Rest && self.outbox.inputs.is_empty()
    }

    /// Whether opening would read more input that was given up than a checkpoint would hold.
    pub(super) fn wants_checkpoint(&self) -> bool {
        let prefix = self.history.prefix();
        let tools = prefix.tools.iter().map(|tool| &*tool.definition);
        let results = self.outbox.calls().iter().filter_map(|call| call.result());
        let waiting = self.outbox.inputs.iter().chain(&self.outbox.reminders).map(String::as_str);
        let texts = self.instructions.iter().chain([&prefix.system]).map(|text| &**text);
        let rest: usize = tools.chain(results).chain(waiting).chain(texts).map(str::len).sum();
        self.dropped_bytes > (self.history.bytes(0..self.history.len()) + rest).max(64 * 1024)
    }

    fn stage(&mut self, id: &str, stage: Stage) {
        if let Some(call) = self.outbox.call_mut(id) {
            call.stage = stage;
        }
    }

    fn seal(&mut self, seal: Seal) {
        let user = seal.user.as_ref().map(|part| self.outbox.user_message(part));
        drop_first(&mut self.outbox.inputs, seal.user.map_or(0, |part| part.inputs));
        drop_first(&mut self.outbox.reminders, seal.reminders);
        self.outbox.open(seal.messages.last().filter(|_| seal.end.then == Next::Calls));
        for (id, block) in seal.void {
            self.stage(&id, Stage::Done(block));
        }
        if seal.end.then == Next::Rest {
            let checkpoint = (Arc::clone(&self.controls), self.instructions.len());
            self.turn_settings.insert(seal.end.turns, checkpoint);
            self.choices.budget_used = None;
        }
        let messages = user.into_iter().chain(seal.messages).collect();
        self.history.append(messages, seal.betas, seal.end);
        (self.gauge, self.fresh) = (seal.gauge, false);
        if seal.restart {
            let keep = self.history.len().saturating_sub(1)..self.history.len();
            self.begin(self.history.keeping(keep));
        }
    }

    fn begin(&mut self, epoch: Epoch) {
        self.history = self.history.succeed(epoch);
        if self.history.end().then != Next::Calls {
            self.outbox.open(None);
        }
        self.gauge = ContextSize { task: self.gauge.task, ..ContextSize::default() };
        self.dropped.clear();
        self.epoch += 1;
        self.fresh = true;
    }
}

fn drop_first(items: &mut Vec<String>, count: usize) {
    items.drain(..count.min(items.len()));
}
