//! What people see of one reply while it arrives.

use std::collections::{BTreeMap, HashSet};

use super::repair::acceptable_id;
use crate::api::{Block, joined_text};
use crate::state::{Event, Ledger, Seal, story};
use crate::transcript::Message;
use crate::wire::Delta;

const NOT_KEPT: &str = "The call was not run, because its reply broke off.";

#[derive(Debug)]
pub(super) struct Showing {
    /// `None` until something has been shown.
    shown: Option<Shown>,
    /// The events that wait for the reply to be accepted; `None` if none have to.
    held: Option<Vec<Event>>,
}

#[derive(Debug, Default)]
struct Shown {
    /// The length of its text.
    bytes: usize,
    /// The id and the name of each call, by the index of its block.
    calls: BTreeMap<usize, (String, String)>,
    /// The ids of the server's calls that have no result.
    server_calls: Vec<String>,
}

impl Showing {
    pub fn new(holds_text: bool) -> Self {
        Self { shown: None, held: holds_text.then(Vec::new) }
    }

    pub fn holds_text(&self) -> bool {
        self.held.is_some()
    }

    /// `continued` is what another model had written ahead of this reply.
    pub fn show(&mut self, ledger: &mut Ledger, continued: &[Block], delta: Delta) {
        let event = match delta {
            Delta::Restart => return self.discard(ledger),
            Delta::Compacting => return ledger.emit(Event::Compacting),
            Delta::Text(text) => (!text.is_empty()).then_some(Event::Text(text)),
            Delta::Thinking(text) => Some(Event::Thinking(text)),
            Delta::Progress(text) => Some(Event::Progress(text)),
            Delta::Call { index, id, name } => {
                let id = acceptable_id(&id, index, &ledger.state().call_ids);
                self.begin(ledger, continued).calls.insert(index, (id.clone(), name.clone()));
                Some(Event::ToolInput { id, name, input: String::new() })
            }
            Delta::Input { index, json } => {
                let call = self.begin(ledger, continued).calls.get(&index).cloned();
                call.map(|(id, name)| Event::ToolInput { id, name, input: json })
            }
            Delta::Completed(block) => {
                let events = story::completed(&block, self.begin(ledger, continued).bytes);
                return events.into_iter().for_each(|event| self.emit(ledger, event));
            }
        };
        self.begin(ledger, continued);
        event.into_iter().for_each(|event| self.emit(ledger, event));
    }

    fn begin(&mut self, ledger: &mut Ledger, continued: &[Block]) -> &mut Shown {
        if self.shown.is_none() {
            self.shown = Some(Shown::default());
            self.emit(ledger, Event::ReplyStarted);
            let continued = joined_text(continued);
            if !continued.is_empty() {
                self.emit(ledger, Event::Text(continued));
            }
        }
        self.shown.get_or_insert_default()
    }

    /// Takes back all of the reply.
    pub fn discard(&mut self, ledger: &mut Ledger) {
        match (&mut self.held, self.shown.take().is_some()) {
            (Some(held), _) => held.clear(),
            (None, true) => ledger.emit(Event::Discard),
            (None, false) => {}
        }
    }

    /// Shows what has been held back, and ends the calls that were shown and are not in `seal`.
    pub fn conclude(&mut self, ledger: &mut Ledger, seal: &Seal) {
        self.held.iter_mut().flat_map(|held| held.drain(..)).for_each(|event| ledger.emit(event));
        let Some(Shown { calls, server_calls, .. }) = self.shown.take() else { return };
        let kept: HashSet<&String> = seal.calls.iter().flatten().map(|call| &call.id).collect();
        for (id, name) in calls.into_values().filter(|(id, _)| !kept.contains(id)) {
            ledger.emit(Event::ToolFinished { id, name, output: NOT_KEPT.into(), is_error: true });
        }
        for id in server_calls.into_iter().filter(|id| !seal.position.open.contains(id)) {
            // A result comes whole with its first event, so one may be kept whose end has not come.
            let is_result = |it: &Block| it.members().string("tool_use_id").as_ref() == Some(&id);
            let kept = seal.messages.iter().flat_map(Message::blocks).find(is_result);
            let finished = kept.and_then(|block| story::completed(&block, 0).pop());
            let lost = Event::ServerToolFinished { id, result: None, is_error: true };
            ledger.emit(finished.unwrap_or(lost));
        }
    }

    fn emit(&mut self, ledger: &mut Ledger, event: Event) {
        match (&mut self.shown, &event) {
            (Some(shown), Event::Text(text)) => shown.bytes += text.len(),
            (Some(shown), Event::ServerToolStarted { id, .. }) => {
                shown.server_calls.push(id.clone())
            }
            (Some(shown), Event::ServerToolFinished { id, .. }) => {
                shown.server_calls.retain(|open| open != id);
            }
            _ => {}
        }
        match &mut self.held {
            Some(held) => held.push(event),
            None => ledger.emit(event),
        }
    }
}
