//! Facts as lines of JSON. The format is a promise; `docs/journal.md` describes it.

mod decode;
mod encode;
mod v1;

pub(super) use decode::decode;
pub(crate) use encode::encode;

use crate::error::{Error, ErrorKind};
use crate::json::{Object, Writer};

const FORMAT: &str = "indelible_journal";
const VERSION: u64 = 1;

/// The first record of every journal.
pub(crate) fn header() -> Vec<u8> {
    Writer::default().value(FORMAT, Some(VERSION)).finish().into_bytes()
}

pub(super) fn check_header(record: &[u8]) -> Result<(), Error> {
    if version(record) == Some(VERSION) {
        return Ok(());
    }
    Err(newer_format(record).unwrap_or_else(|| {
        Error::new(ErrorKind::Journal, "the first record is not the header of an Indelible journal")
    }))
}

/// The refusal, if `record` is the header of a newer format. A journal is never rewritten, so such
/// a header may also stand in the middle, where a later release took the session over.
pub(super) fn newer_format(record: &[u8]) -> Option<Error> {
    let version = version(record).filter(|version| *version > VERSION)?;
    let message = format!(
        "the journal has format {version}, and this version of Indelible reads only up to \
         {VERSION}; open it with a newer one"
    );
    Some(Error::new(ErrorKind::Journal, message))
}

fn version(record: &[u8]) -> Option<u64> {
    Object::of(str::from_utf8(record).ok()?).number(FORMAT)
}
