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
    let message = match Object::of(str::from_utf8(record).unwrap_or_default()).number(FORMAT) {
        Some(VERSION) => return Ok(()),
        Some(version) if version > VERSION => format!(
            "the journal has format {version}, and this version of Indelible reads only up to \
             {VERSION}; open it with a newer one"
        ),
        _ => "the first record is not the header of an Indelible journal".to_owned(),
    };
    Err(Error::new(ErrorKind::Journal, message))
}
