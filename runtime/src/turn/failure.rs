//! What follows from a request that the client has given up on.

use super::draft::{Draft, Purpose};
use super::event::Event;
use super::fact::Fact;
use super::machine::Machine;
use crate::agent::declaration::{OnMismatch, Speed};
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::transcript::Next;
use crate::usage::Usage;

const WITHOUT_FILE: &str = "`ask` without that file, after `retract()` if a tool returned it, or \
    after `compact()` if it is in the history";
pub(super) const OUT_OF_SERVER_CALL: &str =
    "`proceed()` to try again, or `retract()` to give up the server's unfinished call";

impl Machine {
    pub fn failed(&mut self, draft: Draft, error: Error) {
        self.turn.retry = None;
        if self.steps_down(&draft, &error) {
            self.turn.stepped_down = true;
            self.events.push(Event::SteppedDown);
            return self.resend(Draft { fast: false, ..draft });
        }
        if draft.detour.is_some() {
            return self.detour_failed(draft, &error);
        }
        if matches!(draft.purpose, Purpose::Summary(_)) {
            return self.summary_failed(draft, error);
        }
        let message = error.message().to_lowercase();
        let mentions = |word| message.split(|c: char| !c.is_alphabetic()).any(|w| w == word);
        match error.kind() {
            ErrorKind::PrefixMismatch if self.recover(&draft) => {}
            ErrorKind::Rejected | ErrorKind::NotFound
                if self.state.choices.container.is_some() && mentions("container") =>
            {
                // Containers expire. Without an id, the API starts a new one.
                self.choose(|choices| choices.container = None);
            }
            ErrorKind::PrefixMismatch | ErrorKind::Rejected | ErrorKind::TooLarge => {
                self.turn_down(&draft, error);
            }
            // Anything else that is not found is the model, which is no fault of the input.
            ErrorKind::NotFound if error.code() == Some("file_expired") || mentions("file") => {
                self.turn_down(&draft, error.with_way_on(Some(WITHOUT_FILE)));
            }
            _ => self.fail(error),
        }
    }

    /// Whether `error` is better met by a request at standard speed than by waiting.
    pub fn steps_down(&self, draft: &Draft, error: &Error) -> bool {
        let may = draft.fast && self.plan.declaration.speed == Speed::FastOrStandard;
        may && error.kind() == ErrorKind::RateLimit
    }

    pub(super) fn resend(&mut self, draft: Draft) {
        self.turn.retry = Some(Box::new(draft));
    }

    /// Ends the turn and hands back the input, which would only be turned down again.
    pub(super) fn turn_down(&mut self, draft: &Draft, mut error: Error) {
        self.turned_down = Some(error.kind());
        error.0.input = self.drop_input(draft.tail.user.as_ref().map_or(0, |user| user.inputs));
        if !self.state.history.end().is_settled() {
            error = error.with_way_on(Some(OUT_OF_SERVER_CALL));
        }
        self.fail(error);
    }

    pub(super) fn drop_input(&mut self, blocks: usize) -> Option<Content> {
        let input = self.state.outbox.inputs.get(..blocks).filter(|input| !input.is_empty());
        let input = Content::from_blocks(input?);
        self.commit(Fact::InputDropped(blocks));
        if self.unsaved.is_some() && self.state.wants_checkpoint() {
            self.commit(Fact::Checkpoint(self.state.facts()));
        }
        Some(input)
    }

    /// Changes the session so that the next request differs from the one with stale thinking.
    /// False if that is not wanted, or has been tried.
    fn recover(&mut self, draft: &Draft) -> bool {
        if self.plan.declaration.on_mismatch == OnMismatch::Error {
            return false;
        }
        if self.plan.binds_thinking(&draft.model) && !draft.drop_block {
            self.choose(|choices| choices.drop_block = true);
            return true;
        }
        // The index in the error cannot be trusted to locate a block, so all thinking goes.
        let history = &self.state.history;
        let mut usage = Usage::default();
        let paths = history.thinking_paths();
        usage.counts.thinking_dropped = paths.len() as u64;
        if paths.is_empty() {
            return false;
        }
        let epoch = history.stripping(0..history.len());
        self.note_rewrite();
        self.commit(Fact::Epoch(epoch));
        self.bill(usage);
        let reason = || "prefix_binding_mismatch".to_owned();
        self.events.extend(
            paths.into_iter().map(|path| Event::ThinkingDropped { path, reason: reason() }),
        );
        true
    }

    /// The server counts a task's budget from the history, so a rewrite has to carry the count.
    pub(super) fn note_rewrite(&mut self) {
        if self.plan.declaration.task_budget.is_some()
            && self.state.history.end().then != Next::Rest
        {
            let used = self.state.gauge.task;
            self.choose(|choices| choices.budget_used = Some(used));
        }
    }
}
