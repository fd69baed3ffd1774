//! What people see of one reply while it arrives.

use crate::api::{Block, joined_text};
use crate::state::{Event, Ledger};
use crate::wire::Delta;

#[derive(Debug)]
pub(super) struct Showing {
    has_begun: bool,
    /// The events that wait for the reply to be accepted; `None` if none have to.
    held: Option<Vec<Event>>,
}

impl Showing {
    pub fn new(holds_text: bool) -> Self {
        Self { has_begun: false, held: holds_text.then(Vec::new) }
    }

    pub fn holds_text(&self) -> bool {
        self.held.is_some()
    }

    /// `continued` is what another model had written ahead of this reply.
    pub fn show(&mut self, ledger: &mut Ledger, continued: &[Block], delta: Delta) {
        let event = match delta {
            Delta::Restart => return self.discard(ledger),
            Delta::Text(text) => (!text.is_empty()).then_some(Event::Text(text)),
            Delta::Thinking(text) => Some(Event::Thinking(text)),
            Delta::Progress(text) => Some(Event::Progress(text)),
        };
        if !std::mem::replace(&mut self.has_begun, true) {
            self.emit(ledger, Event::ReplyStarted);
            let continued = joined_text(continued);
            if !continued.is_empty() {
                self.emit(ledger, Event::Text(continued));
            }
        }
        event.into_iter().for_each(|event| self.emit(ledger, event));
    }

    /// Takes back all of the reply.
    pub fn discard(&mut self, ledger: &mut Ledger) {
        match (&mut self.held, std::mem::take(&mut self.has_begun)) {
            (Some(held), _) => held.clear(),
            (None, true) => ledger.emit(Event::Discard),
            (None, false) => {}
        }
    }

    /// Shows what has been held back.
    pub fn release(&mut self, ledger: &mut Ledger) {
        self.held.iter_mut().flat_map(|held| held.drain(..)).for_each(|event| ledger.emit(event));
    }

    fn emit(&mut self, ledger: &mut Ledger, event: Event) {
        match &mut self.held {
            Some(held) => held.push(event),
            None => ledger.emit(event),
        }
    }
}
