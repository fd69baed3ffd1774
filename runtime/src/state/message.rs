//! The user message that results and input make.

use super::calls::OpenCall;
use super::session::State;
use crate::api::{Block, background};
use crate::transcript::{Message, Role, UserPart};

impl State {
    /// The message that `part` stands for. It is the same when it is sealed as when it was sent,
    /// since what has come in between stands behind what `part` has counted.
    pub fn user_message(&self, part: &UserPart, with_results: bool) -> Message {
        let mut ended: Vec<&OpenCall> = self.calls.late().take(part.late).collect();
        // A call that has ended before the model was told that it runs is like any other.
        let first = self.calls.all().iter().filter(|_| with_results).filter_map(|call| {
            let early = ended.iter().position(|it| it.id() == call.id());
            early.map_or(call, |index| ended.remove(index)).result()
        });
        let first: Vec<&Block> = first.collect();

        let (mut late, mut words) = (Vec::new(), Vec::new());
        let unpaired = self.history.unpaired(ended.iter().map(|call| call.id()).collect());
        for (id, result) in ended.iter().filter_map(|call| Some((call.id(), call.result()?))) {
            match unpaired.contains(id) {
                true => words.extend(background::in_words(result)),
                false => late.push(background::late(result)),
            }
        }
        let inputs = self.outbox.inputs.iter().take(part.inputs);
        let blocks = first.into_iter().chain(&late).chain(inputs).chain(&words).chain(&part.extra);
        let (notices, unshown) = (part.notices.clone(), words.len() + part.extra.len());
        Message { notices, marked: part.marked, unshown, ..Message::new(Role::User, blocks) }
    }

    /// All results and input that are not sealed yet.
    pub fn unsealed(&self) -> impl Iterator<Item = &Block> {
        let late = self.calls.late().filter_map(OpenCall::result);
        self.calls.results().chain(late).chain(&self.outbox.inputs)
    }

    /// Whether input or a late result waits for a request.
    pub fn has_news(&self) -> bool {
        !self.outbox.inputs.is_empty() || self.calls.late().next().is_some()
    }

    /// Whether `call` is one of the API's wait tool, which the loop answers itself.
    pub fn is_wait(&self, call: &OpenCall) -> bool {
        call.tool_use.name == background::WAIT && self.history.can_wait()
    }
}
