//! The state itself.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::build::Build;
use super::calls::Calls;
use super::controls::Controls;
use super::event::Event;
use super::fact::{
    ContextSize, Counts, LoopState, Phase, Submission, Thread, TurnOptions, TurnedDown,
};
use super::pending::PendingCall;
use super::profile::Profile;
use super::reply::{Answer, Origin, SealedAnswer};
use super::summary::WaitingSummary;
use crate::agent::plan::Plan;
use crate::agent::tool::DynamicTool;
use crate::content::Content;
use crate::model::Model;
use crate::transcript::{History, Next, Outbox};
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
    pub submission: Option<Arc<Submission>>,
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
    /// Once it has read untrusted content, how many turns at its start are free of that.
    pub taint: Option<usize>,
    pub profile: Arc<Profile>,
    pub counts: Counts,
    pub summary: Option<Arc<WaitingSummary>>,
    pub thread: Thread,
    pub size: ContextSize,
    pub usage: Usage,
    /// The two parts of that: from before it was forked, and since.
    pub inherited: Usage,
    pub own_usage: Usage,
    /// What has happened since the last run, if anything has.
    pub(super) missed: Option<Vec<Event>>,
    /// The paths of the dropped thinking that has been reported in this epoch.
    pub dropped_thinking: BTreeSet<String>,
    /// The size of the input, results, instructions and messages given up since the last checkpoint.
    pub(super) dropped_bytes: usize,
    /// Whether a summary has taken effect since then.
    pub(super) is_newly_compacted: bool,
    /// The controls and the number of instructions after each number of turns, for forks.
    pub(super) turn_settings: BTreeMap<usize, (Arc<Controls>, usize)>,
}

impl State {
    /// Whether nothing is due: the last turn is over and nothing waits to be sent.
    pub fn is_idle(&self) -> bool {
        self.history.position().next == Next::Rest && !self.has_news()
    }

    pub fn is_tainted(&self) -> bool {
        self.taint.is_some()
    }

    /// The calls that are recorded as waiting. A build with other flags may see that otherwise.
    pub fn pending(&self) -> impl Iterator<Item = PendingCall> {
        let open = self.calls.open().filter(|call| !call.is_approved() && !self.is_wait(call));
        open.filter_map(|call| match call.awaited() {
            Some(awaited) => Some(PendingCall::result(call, awaited.note.clone())),
            None => call.hold().map(|reason| PendingCall::approval(call, reason.cloned())),
        })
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
}
