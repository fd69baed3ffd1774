//! The record that names the format of those behind it.

use crate::error::{Error, ErrorKind};
use crate::json::{Object, Writer};

/// The format that is written, and the newest that is read.
pub const FORMAT: u64 = 2;

const KEY: &str = "indelible_journal";

pub fn json() -> Vec<u8> {
    Writer::default().value(KEY, Some(FORMAT)).finish().into_bytes()
}

/// Whether `record` starts as a header does, even if it is damaged further on.
pub fn resembles(record: &[u8]) -> bool {
    let key = record.strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
    key.and_then(|key| key.strip_prefix(b"\"")).is_some_and(|key| key.starts_with(KEY.as_bytes()))
}

/// The headers in a line, which damage may have joined to their neighbours.
pub fn find_all(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    // Behind these, an object is a part of a record, such as a tool's input.
    let is_nested = |at: usize| matches!(line[..at].last(), Some(b':' | b',' | b'['));
    let starts = (0..line.len()).filter(move |at| resembles(&line[*at..]) && !is_nested(*at));
    starts.map(|at| {
        let mut values = serde_json::Deserializer::from_slice(&line[at..]).into_iter();
        let header: Option<&serde_json::value::RawValue> = values.next().and_then(Result::ok);
        header.map_or(&line[at..], |header| header.get().as_bytes())
    })
}

/// The format that `record` names, if it is a header.
pub fn format(record: &[u8]) -> Option<u64> {
    Object::of(str::from_utf8(record).ok()?).number(KEY)
}

/// The refusal, if `record` is the header of a newer format. A journal is never rewritten, so such
/// a header may also stand in the middle, where a later release took the session over.
pub fn refuse_newer(record: &[u8]) -> Option<Error> {
    let format = format(record).filter(|format| *format > FORMAT)?;
    let message = format!(
        "the journal has format {format}, and this version of Indelible reads only up to \
         {FORMAT}; open it with a newer one"
    );
    Some(Error::new(ErrorKind::Journal, message))
}
