//! The bytes of sealed messages. There is a way to add one, and none to change one.

use std::ops::Range;

use bytes::{Bytes, BytesMut};

use super::announced::Notice;
use super::message::{Message, Position};
use super::role::Role;

/// Messages back to back, each behind a comma, just as a request holds them.
///
/// A request is sent straight from these bytes, and has let go of them by the time that its reply
/// is added. So they are copied only after a fork, or while a summary is made in the background.
#[derive(Clone, Debug, Default)]
pub(super) struct Log {
    bytes: Bytes,
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// Where it stands in the log, comma included.
    span: Range<usize>,
    pub role: Role,
    pub notices: Vec<Notice>,
    pub marked: bool,
    pub unshown: usize,
    pub position: Option<Position>,
}

impl Log {
    pub fn push(&mut self, message: Message, position: Option<Position>) {
        let Message { json, notices, marked, unshown } = message;
        let mut bytes = BytesMut::from(std::mem::take(&mut self.bytes));
        let start = bytes.len();
        bytes.extend_from_slice(b",");
        bytes.extend_from_slice(json.as_bytes());
        self.bytes = bytes.freeze();
        let role = Role::of(&json).unwrap_or(Role::User);
        self.entries.push(Entry {
            span: start..self.bytes.len(),
            role,
            notices,
            marked,
            unshown,
            position,
        });
    }

    pub fn set_last_position(&mut self, position: Position) {
        if let Some(last) = self.entries.last_mut() {
            last.position = Some(position);
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn json(&self, entry: &Entry) -> &str {
        str::from_utf8(&self.bytes[entry.span.start + 1..entry.span.end]).unwrap_or_default()
    }

    /// The bytes that `messages` occupy.
    pub fn share(&self, messages: Range<usize>) -> Bytes {
        let entries = self.entries.get(messages).unwrap_or_default();
        let span = entries.first().zip(entries.last()).map(|(a, b)| a.span.start..b.span.end);
        self.bytes.slice(span.unwrap_or_default())
    }
}
