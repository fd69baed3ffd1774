//! Facts as lines of JSON. The format is a promise; `docs/journal.md` describes it.

mod checksum;
mod cursor;
mod decode;
mod encode;
pub(super) mod header;
mod schema;

pub(crate) use cursor::{Cursor, now};
pub(super) use cursor::{Entry, damaged, is_checkpoint};
