//! Cutting a body into events.

use std::num::NonZeroUsize;

use bytes::Bytes;
use sse_core::{SseDecoder, SseEvent};

use crate::error::{Error, ErrorKind};
use crate::wire::{Flow, Fold};

pub(super) const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(32 << 20).unwrap();

/// A way of cutting a body into events.
pub(super) trait Framing: Send + Sync {
    /// Folds the next event that `chunk` completes. `None` once it is used up.
    fn fold_next(&mut self, chunk: &mut Bytes, fold: &mut Fold) -> Result<Option<Flow>, Error>;

    /// The body has ended. Folds a last event that lacks only its terminator.
    fn finish(&mut self, _: &mut Fold) {}
}

impl Framing for SseDecoder {
    fn fold_next(&mut self, chunk: &mut Bytes, fold: &mut Fold) -> Result<Option<Flow>, Error> {
        match self.next(chunk) {
            None => Ok(None),
            Some(Ok(SseEvent::Message(event))) => fold.event(&event.event, &event.data).map(Some),
            Some(Ok(_)) => Ok(Some(Flow::Idle)),
            Some(Err(_)) => Err(too_long()),
        }
    }

    fn finish(&mut self, fold: &mut Fold) {
        // An event that was cut off is not JSON, and changes nothing.
        let _ = self.fold_next(&mut Bytes::from_static(b"\n\n"), fold);
    }
}

pub(super) fn too_long() -> Error {
    Error::new(ErrorKind::Protocol, format!("an event is longer than {MAX_EVENT_BYTES} bytes"))
}
