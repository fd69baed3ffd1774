//! What waits to be sent. It becomes part of the transcript only together with a reply.

use super::announced::Notice;
use crate::api::Block;

#[derive(Clone, Debug, Default)]
pub(crate) struct Outbox {
    /// The user's input.
    pub inputs: Vec<Block>,
    /// Turn-scoped text.
    pub reminders: Vec<String>,
}

/// The user message of a request: the results of the open calls, late results, input, then `extra`.
#[derive(Clone, Debug, Default)]
pub(crate) struct UserPart {
    /// How many results of calls in the background it takes.
    pub late: usize,
    /// How many blocks of the outbox's input it takes.
    pub inputs: usize,
    pub extra: Vec<Block>,
    pub notices: Vec<Notice>,
    pub marked: bool,
}
