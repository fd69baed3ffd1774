//! Ways for a response to go wrong.

use std::time::Duration;

use super::rejection::Rejection;

/// A scripted failure of the server or the network. It never fails the test by itself.
///
/// Attach one to a reply with [`Answer::fault`](super::Answer::fault), or script it alone with
/// `.into()`. Counts are of server-sent events, of which `message_start` is the first; a count
/// that reaches the end of the stream leaves the reply whole.
///
/// ```
/// # mod indelible { pub use indelible_sim as sim; }
/// use indelible::sim::{Answer, Fault, Simulator};
///
/// let sim = Simulator::start([
///     Fault::status(429).header("retry-after", "2").into(),
///     Answer::text("Hello.").fault(Fault::error_after(3)),
///     Answer::text("Hello."),
/// ]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Fault {
    pub(super) kind: Kind,
    pub(super) error: Rejection,
    pub(super) headers: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Status,
    Delay(Duration),
    ByteByByte,
    Pings(usize, Duration),
    Break(usize, Break),
}

/// What comes in place of the rest of a stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Break {
    Cut,
    Stall,
    Error,
    Pings,
    EndlessEvent,
}

impl Fault {
    /// An HTTP error in place of the reply, with the error type that belongs to the status.
    pub fn status(status: u16) -> Self {
        let message = if status == 529 { "Overloaded" } else { "Simulated error" };
        Self { error: Rejection::new(status, message), ..Self::of(Kind::Status) }
    }

    /// An `error` event after this many events: `overloaded_error`, unless
    /// [`error`](Self::error) says otherwise.
    pub fn error_after(events: usize) -> Self {
        Self::of(Kind::Break(events, Break::Error))
    }

    /// The stream ends cleanly after this many events.
    pub fn cut_after(events: usize) -> Self {
        Self::of(Kind::Break(events, Break::Cut))
    }

    /// The stream goes silent for ever after this many events.
    pub fn stall_after(events: usize) -> Self {
        Self::of(Kind::Break(events, Break::Stall))
    }

    /// After this many events the stream has only pings for a while, and then goes on.
    pub fn pings_after(events: usize, duration: Duration) -> Self {
        Self::of(Kind::Pings(events, duration))
    }

    /// After this many events the stream has only pings, for ever.
    pub fn endless_pings_after(events: usize) -> Self {
        Self::of(Kind::Break(events, Break::Pings))
    }

    /// After this many events comes one that grows for as long as the client reads.
    pub fn endless_event_after(events: usize) -> Self {
        Self::of(Kind::Break(events, Break::EndlessEvent))
    }

    /// Every byte of the body is a chunk of its own.
    pub fn byte_by_byte() -> Self {
        Self::of(Kind::ByteByByte)
    }

    /// The response, headers included, waits this long. Other requests do not.
    pub fn delay(duration: Duration) -> Self {
        Self::of(Kind::Delay(duration))
    }

    /// Sets the error's type and message.
    pub fn error(mut self, kind: impl Into<String>, message: impl Into<String>) -> Self {
        self.error.kind = kind.into();
        self.error.message = message.into();
        self
    }

    /// Sets the error's `details.error_code`.
    pub fn code(mut self, code: impl Into<String>) -> Self {
        self.error.code = Some(code.into());
        self
    }

    /// Adds a response header, such as `retry-after`, `retry-after-ms` or `x-should-retry`.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    fn of(kind: Kind) -> Self {
        Self { kind, error: Rejection::new(529, "Overloaded"), headers: Vec::new() }
    }
}
