//! The binary event stream of Bedrock's runtime endpoint. Each frame wraps one ordinary event.

use aws_smithy_eventstream::frame::read_message_from;
use aws_smithy_types::event_stream::Message;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::{Bytes, BytesMut};

use super::framing::{Framing, MAX_EVENT_BYTES, too_long};
use super::response::platform_error;
use crate::error::{Error, ErrorKind};
use crate::json::{Object, Writer};
use crate::wire::{Flow, Fold};

#[derive(Default)]
pub(super) struct Frames {
    unread: BytesMut,
}

impl Framing for Frames {
    fn fold_next(&mut self, chunk: &mut Bytes, fold: &mut Fold) -> Result<Option<Flow>, Error> {
        self.unread.extend_from_slice(&std::mem::take(chunk));
        // A frame begins with its length, so one that is too long is refused before it arrives.
        let Some(length) = self.unread.first_chunk().copied().map(u32::from_be_bytes) else {
            return Ok(None);
        };
        let length = usize::try_from(length).unwrap_or(usize::MAX);
        if length > MAX_EVENT_BYTES.get() {
            return Err(too_long());
        } else if length > self.unread.len() {
            return Ok(None);
        }
        let frame = read_message_from(self.unread.split_to(length)).map_err(|error| {
            let message = format!("a frame of the event stream is damaged: {error}");
            Error::new(ErrorKind::Transport, message)
        })?;
        fold_frame(&frame, fold).map(Some)
    }
}

fn fold_frame(frame: &Message, fold: &mut Fold) -> Result<Flow, Error> {
    let header = |name: &str| {
        let header = frame.headers().iter().find(|header| header.name().as_str() == name);
        header.and_then(|header| header.value().as_string().ok()).map_or("", |text| text.as_str())
    };
    let payload = String::from_utf8_lossy(frame.payload());
    match header(":message-type") {
        "event" if header(":event-type") == "chunk" => {
            let encoded = Object::of(&payload).string("bytes");
            let event = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
            let event = event.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| {
                Error::new(ErrorKind::Protocol, "a chunk of the event stream holds no event")
            })?;
            fold.event(Object::of(&event).escaped("type").unwrap_or("message"), &event)
        }
        "exception" => Err(exception(header(":exception-type"), &payload)),
        "error" => {
            let body = Writer::default().text("message", header(":error-message")).finish();
            Err(exception(header(":error-code"), &body))
        }
        _ => Ok(Flow::Idle),
    }
}

/// Classifies an exception by the status that it has outside a stream.
fn exception(name: &str, body: &str) -> Error {
    let status = match name.to_ascii_lowercase().as_str() {
        "validationexception" => 400,
        "accessdeniedexception" => 403,
        "modeltimeoutexception" => 408,
        "throttlingexception" => 429,
        _ => 500,
    };
    let mut error = platform_error(status, Some(name), body);
    error.0.status = None;
    error
}
