//! The bytes of sealed messages. There is a way to add one, and none to change one.

use std::ops::Range;

use bytes::Bytes;

use super::message::{End, Message};
use super::told::Notice;
use super::view::Role;

/// Large enough that a request goes out in few writes, and small enough that copying the open
/// segment into each request costs nothing.
const SEGMENT_BYTES: usize = 64 * 1024;

/// Messages back to back, each behind a comma, just as a request holds them.
///
/// Full segments are shared with requests in flight and with forks. No message spans two.
#[derive(Clone, Debug, Default)]
pub(super) struct Log {
    /// Each with the offset at which it starts.
    segments: Vec<(usize, Bytes)>,
    open: Vec<u8>,
    open_at: usize,
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// Where it stands in the log, comma included.
    span: Range<usize>,
    pub role: Role,
    pub notices: Vec<Notice>,
    pub marked: bool,
    pub end: Option<End>,
}

impl Log {
    pub fn push(&mut self, message: Message, end: Option<End>) {
        let start = self.open_at + self.open.len();
        self.open.push(b',');
        self.open.extend_from_slice(message.json.as_bytes());
        let span = start..self.open_at + self.open.len();
        if self.open.len() >= SEGMENT_BYTES {
            let full = std::mem::take(&mut self.open).into_boxed_slice();
            self.segments.push((self.open_at, full.into()));
            self.open_at = span.end;
        }
        let role = Role::of(&message.json).unwrap_or(Role::User);
        self.entries.push(Entry {
            span,
            role,
            notices: message.notices,
            marked: message.marked,
            end,
        });
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn json(&self, entry: &Entry) -> &str {
        let (at, bytes) = match self.segments.get(self.segment_of(entry.span.start)) {
            Some((at, bytes)) => (*at, &bytes[..]),
            None => (self.open_at, &self.open[..]),
        };
        str::from_utf8(&bytes[entry.span.start - at + 1..entry.span.end - at]).unwrap_or_default()
    }

    /// The bytes that `messages` occupy.
    pub fn span(&self, messages: Range<usize>) -> Range<usize> {
        let entries = self.entries.get(messages).unwrap_or_default();
        entries.first().zip(entries.last()).map_or(0..0, |(a, b)| a.span.start..b.span.end)
    }

    /// Adds the bytes of a [`span`](Self::span), or of a part of one, to `pieces`.
    pub fn share(&self, span: Range<usize>, pieces: &mut Vec<Bytes>) {
        let within = |at: usize, len: usize| span.start.max(at) - at..span.end.min(at + len) - at;
        let full = self.segments.iter().skip(self.segment_of(span.start));
        for (at, bytes) in full.take_while(|(at, _)| *at < span.end) {
            pieces.push(bytes.slice(within(*at, bytes.len())));
        }
        if span.end > self.open_at {
            pieces.push(Bytes::copy_from_slice(&self.open[within(self.open_at, self.open.len())]));
        }
    }

    /// The index of the segment that holds `offset`; past the last for the open one.
    fn segment_of(&self, offset: usize) -> usize {
        self.segments.partition_point(|(at, bytes)| at + bytes.len() <= offset)
    }
}
