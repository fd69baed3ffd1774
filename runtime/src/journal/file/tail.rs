//! What a writer has to know of the end of a journal.

use std::fs::File;
use std::io::{self, Read};

use super::lines::{Lines, Position};

/// The records from the mark on, as far as a writer needs to know them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tail {
    /// The number of the first.
    first: u64,
    /// The CRC-32 of them all.
    checksum: u32,
    /// Where the last write began, which is where a record to be marked is looked for.
    pub recent: Position,
    pub end: Position,
    /// Whether the last line lacks its line break.
    unterminated: bool,
}

impl Tail {
    /// Takes in the records that `lines` has left.
    pub fn read(mut lines: Lines<&File>) -> io::Result<Self> {
        let mut tally = Tally::default();
        while let Some(record) = lines.record()? {
            tally.add(record);
        }
        Ok(tally.finish(&lines))
    }

    /// The same records and no others in a file that was touched, as by an editor or `chmod`.
    pub fn find_in(self, file: &File) -> io::Result<Option<Self>> {
        let mut lines = Lines::at(file, Position::default())?;
        while lines.end().0.records < self.first && lines.record()?.is_some() {}
        let found = Self::read(lines)?;
        let content = |tail: &Self| (tail.first, tail.end.records, tail.checksum);
        Ok((content(&found) == content(&self)).then_some(found))
    }

    /// The bytes that add `records`, and the tail once they are written.
    pub fn extended(mut self, records: &[Vec<u8>]) -> (Vec<u8>, Self) {
        let mut bytes = Vec::from_iter(std::mem::take(&mut self.unterminated).then_some(b'\n'));
        self.recent = Position { bytes: self.end.bytes + bytes.len() as u64, ..self.end };
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        for record in records {
            checksum.update(record);
            bytes.extend_from_slice(record);
            bytes.push(b'\n');
        }
        self.checksum = checksum.finalize();
        self.end.bytes += bytes.len() as u64;
        self.end.lines += records.len() as u64;
        self.end.records += records.len() as u64;
        (bytes, self)
    }
}

/// The records that have been read so far.
#[derive(Default)]
pub(super) struct Tally {
    checksum: crc32fast::Hasher,
    count: u64,
}

impl Tally {
    pub fn add(&mut self, record: &[u8]) {
        self.checksum.update(record);
        self.count += 1;
    }

    /// Those were all that `lines` had.
    pub fn finish(self, lines: &Lines<impl Read>) -> Tail {
        let ((end, unterminated), checksum) = (lines.end(), self.checksum.finalize());
        Tail { first: end.records - self.count, checksum, recent: lines.start(), end, unterminated }
    }
}
