//! The past of a stored session, as events.

use std::time::{Duration, SystemTime};

use super::event::Event;
use super::fact::{Fact, Phase};
use super::reply::Reply;
use super::session::State;
use super::story;
use crate::transcript::Next;
use crate::usage::Usage;

/// Each record has a range of numbers to itself, so that no event's number depends on another record.
const NUMBERS_PER_RECORD: u64 = 1_000_000;

/// One event of a [`StoredSession`](crate::StoredSession).
#[derive(Clone, Debug)]
pub struct StoredEvent {
    number: u64,
    time: Option<u64>,
    event: Event,
}

impl StoredEvent {
    /// Its number, which is the same at every reading. Later events have higher ones, with gaps.
    #[must_use]
    pub fn number(&self) -> u64 {
        self.number
    }

    /// When it was stored. A journal of format 1 has no times.
    #[must_use]
    pub fn time(&self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(self.time?))
    }

    /// What happened.
    #[must_use]
    pub fn event(&self) -> &Event {
        &self.event
    }
}

#[derive(Debug, Default)]
pub(crate) struct Chronicle {
    pub events: Vec<StoredEvent>,
    /// What has been spent since a turn last ended.
    usage: Usage,
    /// Whether the last reply is an answer that has had no `Done` yet.
    has_answer: bool,
    /// The number of the next event. A record can hold several facts.
    next: u64,
}

impl Chronicle {
    /// Replays `fact`, from the record with this number and time, and notes what it tells.
    pub fn replay(
        &mut self,
        state: &mut State,
        fact: Fact,
        record: u64,
        time: Option<u64>,
    ) -> Result<(), &'static str> {
        let mut events = story::events(state, &fact);
        let is_summary = matches!(events[..], [Event::Compacted { .. }]);
        let mut ends_turn = false;
        match &fact {
            Fact::Spent { usage, .. } => self.usage.add(usage),
            Fact::NotStarted(id) => self.take_back_start(id),
            Fact::Sealed(seal) => {
                self.has_answer = seal.position.next == Next::Rest && !is_summary;
                ends_turn = true;
            }
            Fact::Phase(phase) => {
                ends_turn = *phase == Phase::Finished;
                let by = phase.stopped_by().filter(|_| state.phase.stopped_by().is_none());
                events.extend(by.map(|by| Event::Stopped { by }));
            }
            Fact::Rewound(_) => self.has_answer = false,
            _ => {}
        }
        state.replay(fact)?;
        // Input that was steered in makes the turn go on, unless it is retracted.
        if ends_turn && state.outbox.inputs.is_empty() && std::mem::take(&mut self.has_answer) {
            let usage = std::mem::take(&mut self.usage);
            events.extend(state.last_answer().map(|answer| Event::Done(Reply::new(answer, usage))));
        }
        let first = record.saturating_mul(NUMBERS_PER_RECORD);
        let numbers = self.next.max(first)..first.saturating_add(NUMBERS_PER_RECORD);
        for (number, event) in numbers.zip(events) {
            self.next = number + 1;
            self.events.push(StoredEvent { number, time, event });
        }
        Ok(())
    }

    /// A start is stored ahead of its call, which may then be withdrawn.
    fn take_back_start(&mut self, call: &str) {
        let is_start =
            |it: &StoredEvent| matches!(&it.event, Event::ToolStarted { id, .. } if id == call);
        if let Some(index) = self.events.iter().rposition(is_start) {
            self.events.remove(index);
        }
    }
}
