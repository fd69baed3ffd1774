//! What to do next.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::calls::Launch;
use super::compaction::Compactor;
use super::draft::{Draft, Purpose};
use super::drift::Build;
use super::event::Event;
use super::fact::Fact;
use super::plan::{Plan, ToolSpec};
use super::reply::Reply;
use super::state::State;
use crate::agent::schema::{self, Output};
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::model::Feature;
use crate::transcript::{Channels, Epoch};
use crate::usage::Usage;

const DEFAULT_MAX_ROUNDS: u32 = 500;

/// A session without its I/O.
///
/// The driver calls [`begin`](Self::begin), then [`next`](Self::next) until that says to finish,
/// then [`end`](Self::end). Before it carries out an action it must store `unsaved` and deliver
/// `events`; if it had to wait for that, it asks again, because a change may have come in.
#[derive(Debug)]
pub(crate) struct Machine {
    pub plan: Arc<Plan>,
    pub state: State,
    /// Facts that the journal has yet to get; `None` for a session in memory.
    pub unsaved: Option<Vec<Fact>>,
    pub events: Vec<Event>,
    /// What this session itself has spent since the driver last looked.
    pub unbilled: Usage,
    /// Whether the client, and not the server, tries the fallback models.
    pub(super) falls_back: bool,
    pub(super) slots: BTreeMap<&'static str, Vec<ToolSpec>>,
    pub(super) compactor: Compactor,
    /// A finished answer that the caller has not received yet.
    pub(super) undelivered: Option<Reply>,
    /// How the API turned down the last request, until it answers one.
    pub(super) turned_down: Option<ErrorKind>,
    pub(super) turn: Progress,
}

/// What lasts for one turn.
#[derive(Debug, Default)]
pub(super) struct Progress {
    pub options: Options,
    pub compact_only: bool,
    /// Whether `compact()` still waits for its summary. The wish ends with the call.
    pub compact_due: bool,
    /// Whether a reply has been sealed.
    pub has_replied: bool,
    pub rounds: u32,
    pub usage: Usage,
    pub listed: bool,
    pub stepped_down: bool,
    pub schema_failures: u32,
    /// The blocks of the paused replies that the next one continues.
    pub paused: Vec<String>,
    /// A request that has to go next, as it is.
    pub retry: Option<Box<Draft>>,
    pub outcome: Option<Result<Outcome, Error>>,
}

#[derive(Debug)]
pub(crate) enum Goal {
    Ask(Content),
    Proceed,
    Compact,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub no_tools: bool,
    /// The schema of a typed answer, or why its type has none.
    pub format: Option<Result<Arc<Output>, String>>,
}

#[derive(Debug)]
pub(crate) enum Action {
    /// List the dynamic slots, and report with [`Machine::listed`] and [`Machine::all_listed`].
    List,
    /// Send this, and report with [`Machine::answered`] or [`Machine::failed`].
    Request(Box<Draft>),
    /// Send this and go on, after saying so with [`Machine::sent_in_background`].
    Background(Box<Draft>),
    /// Wait for the request in the background, and report with [`Machine::back_from_background`].
    Join,
    /// Start these, after saying so with [`Machine::launched`].
    Run(Vec<Launch>),
    /// Wait for a running call, and report with [`Machine::finished`].
    Wait,
    Finish,
}

#[derive(Debug)]
pub(crate) enum Outcome {
    Reply(Reply),
    Compacted(bool),
}

impl Machine {
    pub fn new(plan: Arc<Plan>, state: State, falls_back: bool) -> Self {
        Self {
            plan,
            state,
            unsaved: None,
            events: Vec::new(),
            unbilled: Usage::default(),
            falls_back,
            slots: BTreeMap::new(),
            compactor: Compactor::default(),
            undelivered: None,
            turned_down: None,
            turn: Progress::default(),
        }
    }

    /// A machine for a branch of this session.
    pub fn branch(&self, state: State) -> Self {
        let branch = Self::new(Arc::clone(&self.plan), state, self.falls_back);
        Self { slots: self.slots.clone(), ..branch }
    }

    pub(super) fn commit(&mut self, fact: Fact) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.push(fact.clone());
        }
        self.state.apply(fact);
    }

    /// Adds what a subagent or this session has spent.
    pub fn spend(&mut self, usage: Usage) {
        if !usage.is_empty() {
            self.turn.usage.add(&usage);
            self.commit(Fact::Spent(usage));
        }
    }

    pub(super) fn bill(&mut self, usage: Usage) {
        self.unbilled.add(&usage);
        self.spend(usage);
    }

    pub fn begin(&mut self, goal: Goal, options: Options) {
        let compact_only = matches!(goal, Goal::Compact);
        self.events.clear();
        self.turn = Progress { options, compact_only, ..Progress::default() };
        if let Err(error) = self.take_up(goal) {
            if error.kind() == ErrorKind::Drift {
                self.turned_down = Some(ErrorKind::Drift);
            }
            self.fail(error);
        }
    }

    /// Checks first, so that a turn that cannot start appends nothing.
    fn take_up(&mut self, goal: Goal) -> Result<(), Error> {
        self.plan.check()?;
        if let Some(format) = &self.turn.options.format {
            let strict: Vec<_> = self.tools().filter_map(|tool| tool.strict.as_ref()).collect();
            format
                .clone()
                .and_then(|output| schema::within_limits(&strict, Some(&output.fitted)))
                .map_err(|why| Error::new(ErrorKind::InvalidInput, why))?;
        }
        match goal {
            Goal::Compact => self.turn.compact_due = true,
            Goal::Proceed => self.check_fit()?,
            Goal::Ask(input) => {
                let blocks = input.blocks();
                if blocks.is_empty() {
                    return Err(Error::new(ErrorKind::InvalidInput, "the input is blank"));
                }
                self.check_fit()?;
                self.check_no_approvals()?;
                self.abandon_calls("new input came first");
                self.undelivered = None;
                self.choose(|choices| choices.budget_used = None);
                self.commit(Fact::Input(blocks));
            }
        }
        self.record_build();
        Ok(())
    }

    /// A plain server cannot enforce a schema, so the model is asked to keep to it.
    pub(super) fn schema_reminder(&self) -> Option<String> {
        let is_due =
            !self.model().has(Feature::Betas) && (!self.turn.has_replied || self.state.fresh);
        let schema =
            &self.turn.options.format.as_ref().filter(|_| is_due)?.as_ref().ok()?.fitted.json;
        Some(format!("Give your final answer as JSON alone, in this schema: {schema}"))
    }

    pub(super) fn remind_once(&mut self, text: String) {
        if !self.state.outbox.reminders.contains(&text) {
            self.commit(Fact::Reminded(text));
        }
    }

    /// Notes the running declaration, and makes its prefix the session's while nothing is bound
    /// to another.
    pub fn record_build(&mut self) {
        let build = Build::of(&self.plan);
        if self.state.build.as_ref() != Some(&build) {
            self.commit(Fact::Build(build));
        }
        self.control(|controls, plan| {
            controls.mode = controls.mode(plan).map(|mode| mode.name.to_owned());
        });
        self.adopt_prefix();
    }

    pub(super) fn adopt_prefix(&mut self) {
        let history = &self.state.history;
        if history.is_unbound() && *history.prefix() != self.plan.prefix {
            let prefix = Some(Arc::clone(&self.plan.prefix));
            self.commit(Fact::Epoch(Epoch { prefix, ..history.keeping(0..history.len()) }));
        }
    }

    /// Asking again gives the same action until something is reported.
    pub fn next(&mut self) -> Action {
        loop {
            if self.turn.outcome.is_some() {
                return Action::Finish;
            }
            if let Some(action) = self.step() {
                return action;
            }
        }
    }

    /// An action, or `None` after making progress without one.
    fn step(&mut self) -> Option<Action> {
        if let Some(draft) = &self.turn.retry {
            return Some(Action::Request(draft.clone()));
        }
        if self.turn.compact_only {
            return self.compact_step();
        }
        if self.has_answer() {
            let usage = self.turn.usage.clone();
            let reply = self.undelivered.take()?;
            self.turn.outcome = Some(Ok(Outcome::Reply(Reply { usage, ..reply })));
            return None;
        }
        if self.state.is_idle() {
            self.fail(Error::new(ErrorKind::Idle, "the last turn is over and no input waits"));
            return None;
        }
        if !self.turn.listed && !self.is_running() && self.plan.slots().next().is_some() {
            return Some(Action::List);
        }
        if !self.state.outbox.is_answered() {
            return self.schedule();
        }
        let limit = self.plan.declaration.max_rounds.unwrap_or(DEFAULT_MAX_ROUNDS);
        if self.turn.rounds >= limit {
            let message = format!("the turn reached its limit of {limit} rounds");
            self.fail(Error::new(ErrorKind::RoundLimit, message));
            return None;
        }
        if let Some(action) = self.compaction() {
            return Some(action);
        }
        self.adopt_prefix();
        Some(Action::Request(Box::new(self.draft(Purpose::Turn))))
    }

    /// Whether the model has finished, and no words of the user have come in since.
    fn has_answer(&self) -> bool {
        self.undelivered.is_some() && self.state.outbox.inputs.is_empty()
    }

    /// The request that the session would send now, on a branch, since open calls have to be
    /// answered for it.
    pub fn next_request(&self) -> Result<(Self, Draft), Error> {
        self.plan.check()?;
        self.check_fit()?;
        let mut branch = self.branch(self.state.clone());
        branch.adopt_prefix();
        branch.abandon_calls("it is pending");
        let draft = branch.draft(Purpose::Count);
        Ok((branch, draft))
    }

    fn draft(&self, purpose: Purpose) -> Draft {
        let (model, state) = (self.model(), &self.state);
        let system_messages = self.plan.can_use(&model, Feature::SystemMessages);
        let channels = Channels { system_messages, restating: state.fresh };
        let tail = state.outbox.place(&state.history, &self.desired(), channels);
        Draft::new(self, purpose, tail)
    }

    pub fn all_listed(&mut self) {
        self.turn.listed = true;
    }

    /// Ends the turn, unless it has an ending already.
    pub fn fail(&mut self, error: Error) {
        self.turn.outcome.get_or_insert(Err(error));
    }

    /// The driver has stopped the running calls.
    pub fn cancel(&mut self, partial: String) {
        if self.turn.outcome.is_none() && (self.turn.compact_only || !self.has_answer()) {
            if !self.turn.compact_only {
                self.abandon_calls("the turn was cancelled");
            }
            let error = Error::new(ErrorKind::Cancelled, "the turn was cancelled");
            self.fail(error.with_partial(partial));
        }
    }

    /// The turn's ending, which the caller is about to receive.
    pub fn take_outcome(&mut self) -> Option<Result<Outcome, Error>> {
        self.turn.outcome.take()
    }

    /// Ends the turn with the store's `error`, which inherits any input that was to be handed back.
    pub fn superseded_by(&mut self, mut error: Error) -> Error {
        if let Some(Err(earlier)) = &mut self.turn.outcome {
            error.0.input = earlier.0.input.take();
        }
        error
    }

    /// The turn is over, however it ended, and none of its calls is running any more.
    pub fn end(&mut self) {
        if let Some(Ok(Outcome::Reply(reply))) = self.turn.outcome.take() {
            self.undelivered = Some(reply);
        }
        self.release_calls();
        self.events.clear();
        self.turn = Progress::default();
    }
}
