//! Which requests have had their replies.
//!
//! A request gets one reply each time that it is sent. So a further reply behind the same history
//! was written for another request, and has been moved.

use std::collections::HashMap;

use super::request::Request;

/// By the digest of a whole request.
#[derive(Default)]
pub(super) struct Answers(HashMap<(u64, u64), Tally>);

#[derive(Default)]
struct Tally {
    sent: usize,
    answered: usize,
    /// The request that returned its latest reply.
    returned_in: Option<usize>,
}

impl Answers {
    pub fn sent(&mut self, request: &Request) {
        self.0.entry(key(request)).or_default().sent += 1;
    }

    /// The request numbered `returned_in` is the first to hold a reply to `request`.
    pub fn answered(&mut self, request: &Request, returned_in: usize) {
        let tally = self.0.entry(key(request)).or_default();
        (tally.answered, tally.returned_in) = (tally.answered + 1, Some(returned_in));
    }

    /// Whether a reply to it has yet to be seen.
    pub fn is_owed(&self, request: &Request) -> bool {
        self.0.get(&key(request)).is_some_and(|tally| tally.answered < tally.sent)
    }

    pub fn returned_in(&self, request: &Request) -> Option<usize> {
        self.0.get(&key(request))?.returned_in
    }
}

fn key(request: &Request) -> (u64, u64) {
    (request.head(), request.trail(request.items.len()))
}
