//! The only way to change a live state, and the queue of what the world has yet to learn of it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::controls::Controls;
use super::cost_meter::CostMeter;
use super::event::Event;
use super::fact::{Fact, LoopState, Receipt, Submission, TurnedDown};
use super::session::State;
use super::story::{self, Output};
use crate::content::Content;
use crate::usage::Usage;

#[derive(Debug)]
pub(crate) struct Ledger {
    state: State,
    meter: Arc<CostMeter>,
    /// Facts that the journal has yet to get; `None` for a session in memory.
    unsaved: Option<Vec<Fact>>,
    /// Where among them the effects of a letter begin, while one is being dealt with.
    effects_from: Option<usize>,
    /// Whether the journal has facts that it has not confirmed.
    unconfirmed: bool,
    events: VecDeque<Event>,
    /// The events of facts whose write has failed.
    withheld: Vec<Event>,
    audience: Audience,
    turn_usage: Usage,
}

/// Who gets the events that facts come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    /// No turn is under way, so they are kept in the state.
    NextRun,
    Watchers,
    Nobody,
}

impl Ledger {
    /// A ledger in memory. A subagent's spending also counts against its `parent`.
    pub fn new(state: State, parent: Option<Arc<CostMeter>>) -> Self {
        let meter = CostMeter::new(state.loop_state.cost_cap, state.usage.exact_cost(), parent);
        let (events, withheld, turn_usage) = Default::default();
        Self {
            state,
            meter,
            unsaved: None,
            effects_from: None,
            unconfirmed: false,
            events,
            withheld,
            audience: Audience::NextRun,
            turn_usage,
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn meter(&self) -> &Arc<CostMeter> {
        &self.meter
    }

    pub fn commit(&mut self, fact: Fact) {
        self.commit_with(fact, None);
    }

    /// `output` is what a `Finished` was made from, which spares reading that back for its event.
    pub fn commit_with(&mut self, fact: Fact, output: Option<Output>) {
        match (self.audience, &self.state.missed) {
            (Audience::NextRun, None) if !story::news(&self.state, &fact, None).is_empty() => {
                self.record(Fact::InRun(false));
            }
            (Audience::Watchers | Audience::Nobody, Some(missed)) => {
                self.events.extend(missed.iter().cloned());
                self.record(Fact::InRun(true));
            }
            _ => {}
        }
        if !matches!(fact, Fact::Started(_)) {
            self.tell(&fact, output);
        }
        self.record(fact);
    }

    /// A start is stored before it is certain, and so is told only now that the call `id` runs.
    pub fn launched(&mut self, id: &str) {
        self.tell(&Fact::Started(id.to_owned()), None);
    }

    fn tell(&mut self, fact: &Fact, output: Option<Output>) {
        if self.audience == Audience::Watchers {
            self.events.extend(story::news(&self.state, fact, output));
        }
    }

    fn record(&mut self, fact: Fact) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.push(fact.clone());
        }
        let (given_up, tells) = (self.state.dropped_bytes, matches!(fact, Fact::InRun(true)));
        self.state.apply(fact);
        let may_be_due =
            tells || self.state.is_newly_compacted || self.state.dropped_bytes > given_up;
        // A checkpoint has to be a record of its own.
        if may_be_due
            && self.unsaved.is_some()
            && self.effects_from.is_none()
            && let Some(checkpoint) = self.state.checkpoint()
        {
            self.record(checkpoint);
        }
    }

    pub fn note_submission_billed(&mut self) {
        if let Some(sent) = self.state.submission.as_deref().filter(|it| !it.is_billed) {
            self.commit(Fact::Submitted(Some(
                Submission { is_billed: true, ..sent.clone() }.into(),
            )));
        }
    }

    /// The next request is sent anew, and not collected from a batch.
    pub fn end_submission(&mut self) {
        if self.state.submission.is_some() {
            self.commit(Fact::Submitted(None));
        }
    }

    /// What is committed from here up to [`receipt`](Self::receipt) is the effect of a letter.
    pub fn open_letter(&mut self) {
        self.effects_from = Some(self.unsaved.as_ref().map_or(0, Vec::len));
    }

    /// Records that the `letter` has been dealt with, as one fact with its effects.
    pub fn receipt(&mut self, letter: u64, ignored: Option<String>) {
        self.commit(Fact::Received(Receipt { letter, effects: Vec::new(), ignored }));
        if let Some((from, unsaved)) = self.effects_from.take().zip(self.unsaved.as_mut())
            && let Some(Fact::Received(receipt)) = unsaved.pop()
        {
            let effects = unsaved.split_off(from.min(unsaved.len()));
            unsaved.push(Fact::Received(Receipt { effects, ..receipt }));
        }
    }

    pub fn emit(&mut self, event: Event) {
        self.events.push_back(event);
    }
}

/// The queue.
impl Ledger {
    /// From here on, facts are kept for a journal, which has all earlier ones.
    pub fn make_durable(&mut self) {
        self.unsaved = Some(Vec::new());
    }

    /// The facts to write. Until a write is confirmed there is always one to make, if only to
    /// repeat the last.
    pub fn take_facts(&mut self) -> Option<Vec<Fact>> {
        let unsaved = self.unsaved.as_mut()?;
        self.unconfirmed |= !unsaved.is_empty();
        self.unconfirmed.then(|| std::mem::take(unsaved))
    }

    pub fn has_new_facts(&self) -> bool {
        self.unsaved.as_ref().is_some_and(|unsaved| !unsaved.is_empty())
    }

    pub fn confirm(&mut self) {
        self.unconfirmed = false;
    }

    pub fn take_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// Takes out the events that report what is not stored. Taking back a reply that has been shown
    /// claims nothing. What facts have told is kept for the next turn, which stores them first.
    pub fn withhold_news(&mut self) {
        let mut is_shown = true;
        for event in std::mem::take(&mut self.events) {
            is_shown &= !matches!(event, Event::ReplyStarted);
            match event {
                Event::Discard if is_shown => self.events.push_back(event),
                _ if story::is_news(&event) => self.withheld.push(event),
                _ => {}
            }
        }
    }

    /// Of the events that the last run has left, only what a handle could not be told is reported.
    pub fn begin_run(&mut self, audience: Audience) {
        self.audience = audience;
        self.events
            .retain(|it| matches!(it, Event::InputBlocked { .. } | Event::SupplyIgnored { .. }));
        if audience != Audience::NextRun {
            self.events.extend(self.withheld.drain(..));
        }
        self.turn_usage = Usage::default();
    }

    pub fn end_run(&mut self) {
        self.audience = Audience::NextRun;
    }

    pub fn turn_usage(&self) -> &Usage {
        &self.turn_usage
    }
}

/// Changes that are recorded only if they change something.
impl Ledger {
    pub fn edit_controls(&mut self, edit: impl FnOnce(&mut Controls)) {
        let mut controls = Controls::clone(&self.state.controls);
        edit(&mut controls);
        if controls != *self.state.controls {
            self.commit(Fact::Controls(Arc::new(controls)));
        }
    }

    pub fn edit_loop_state(&mut self, edit: impl FnOnce(&mut LoopState)) {
        let mut loop_state = self.state.loop_state.clone();
        edit(&mut loop_state);
        if loop_state != self.state.loop_state {
            self.meter.set_cap(loop_state.cost_cap);
            self.commit(Fact::LoopState(loop_state));
        }
    }

    pub fn set_turned_down(&mut self, how: Option<TurnedDown>) {
        if how != self.state.turned_down {
            self.commit(Fact::TurnedDown(how));
        }
    }

    /// Records what this session has spent, and counts it against every cap above.
    pub fn bill(&mut self, usage: Usage, context: Option<u64>) {
        self.meter.charge(&usage);
        self.record_usage(usage, context);
    }

    /// Records what the meter has counted already.
    pub fn record_usage(&mut self, usage: Usage, context: Option<u64>) {
        if !usage.is_empty() {
            self.turn_usage.add(&usage);
            self.commit(Fact::Spent { usage, context });
        }
    }

    /// Gives up the oldest blocks of waiting input, and returns them.
    pub fn drop_input(&mut self, blocks: usize) -> Option<Content> {
        let input = self.state.outbox.inputs.get(..blocks).filter(|input| !input.is_empty());
        let input = Content::from_blocks(input?);
        self.commit(Fact::InputDropped(blocks));
        Some(input)
    }
}
