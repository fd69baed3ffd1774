//! A small file beside the journal that says where reading may begin.
//!
//! It holds a position, and a checksum of that and of the record there. So one that is stale or
//! half written does no harm, and it is never synced.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use super::disk::{private, remove};
use super::lines::{Lines, Position};
use super::name;

const EXTENSION: &str = "mark";
const MAX_BYTES: u64 = 128;

/// Marks the record `number` of `file`, which does not lie ahead of `from`.
pub(super) fn set(journal: &Path, file: &File, from: Position, number: u64) -> io::Result<()> {
    let mut lines = Lines::at(file, from)?;
    while lines.end().0.records < number && lines.record()?.is_some() {}
    let Some(record) = lines.record()?.map(crc32fast::hash) else {
        return Err(io::Error::other(format!("it has no record {number} to mark")));
    };
    let mut mark = private().create(true).truncate(true).open(name::beside(journal, EXTENSION))?;
    mark.write_all(text(lines.start(), record).as_bytes())
}

pub(super) fn clear(journal: &Path) -> io::Result<()> {
    remove(&name::beside(journal, EXTENSION)).map(drop)
}

/// The lines of `file` from its mark on, or from the start if it has none that fits.
pub(super) fn lines<R: Read + Seek>(journal: &Path, mut file: R) -> io::Result<Lines<R>> {
    let length = file.seek(io::SeekFrom::End(0))?;
    if let Some((position, stored)) = load(journal).filter(|(at, _)| at.bytes < length) {
        let mut lines = Lines::at(file, position)?;
        if lines.record()?.is_some_and(|record| text(position, crc32fast::hash(record)) == stored) {
            lines.put_back();
            return Ok(lines);
        }
        file = lines.into_file();
    }
    Lines::at(file, Position::default())
}

fn load(journal: &Path) -> Option<(Position, String)> {
    let (mark, mut text) = (File::open(name::beside(journal, EXTENSION)).ok()?, String::new());
    mark.take(MAX_BYTES).read_to_string(&mut text).ok()?;
    let mut numbers = text.split(' ').map(|number| number.parse().ok());
    let (bytes, lines, records) = (numbers.next()??, numbers.next()??, numbers.next()??);
    (records <= lines && lines <= bytes).then_some((Position { bytes, lines, records }, text))
}

/// The mark for a record at `position` whose CRC-32 is `record`.
fn text(position: Position, record: u32) -> String {
    let numbers = format!("{} {} {}", position.bytes, position.lines, position.records);
    let mut checksum = crc32fast::Hasher::new_with_initial(record);
    checksum.update(numbers.as_bytes());
    format!("{numbers} {:08x}\n", checksum.finalize())
}
