//! What waits to be sent. It becomes part of the transcript only together with a reply.

use super::announced::Notice;
use super::message::Message;
use super::role::Role;
use crate::api::Block;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outbox {
    /// The user's input.
    pub inputs: Vec<Block>,
    /// Turn-scoped text.
    pub reminders: Vec<String>,
}

/// The user message of a request: the results of the open calls, then input, then `extra`.
#[derive(Clone, Debug, Default)]
pub(crate) struct UserPart {
    /// How many blocks of the outbox's input it takes.
    pub inputs: usize,
    pub extra: Vec<Block>,
    pub notices: Vec<Notice>,
    pub marked: bool,
}

impl Outbox {
    pub fn user_message<'a>(
        &'a self,
        results: impl Iterator<Item = &'a Block>,
        part: &'a UserPart,
    ) -> Message {
        let blocks = results.chain(self.inputs.iter().take(part.inputs)).chain(&part.extra);
        let json = Message::new(Role::User, blocks).json;
        Message { json, notices: part.notices.clone(), marked: part.marked }
    }
}
