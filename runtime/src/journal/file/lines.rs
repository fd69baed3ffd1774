//! The records of a file, as an editor, git or a crash may have left it.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use serde::de::IgnoredAny;

const BATCH_BYTES: usize = 1 << 20;
const BOM: &[u8] = b"\xef\xbb\xbf";

/// A place between two lines, as the counts of what lies ahead of it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    pub bytes: u64,
    pub lines: u64,
    pub records: u64,
}

#[derive(Debug)]
pub(super) struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    /// Ahead of the last record that was returned.
    start: Position,
    /// Behind the last whole line.
    end: Position,
    /// Whether that line lacks its line break.
    unterminated: bool,
    /// Whether the last record is to be returned once more.
    put_back: bool,
    torn: u64,
}

impl<R: Read + Seek> Lines<R> {
    pub fn at(mut file: R, position: Position) -> io::Result<Self> {
        file.seek(SeekFrom::Start(position.bytes))?;
        Ok(Self { start: position, end: position, ..Self::new(file) })
    }
}

impl<R: Read> Lines<R> {
    /// Reads a file that has just been opened.
    pub fn new(file: R) -> Self {
        Self {
            reader: BufReader::with_capacity(64 * 1024, file),
            line: Vec::new(),
            start: Position::default(),
            end: Position::default(),
            unterminated: false,
            put_back: false,
            torn: 0,
        }
    }

    /// The next record.
    pub fn record(&mut self) -> io::Result<Option<&[u8]>> {
        if std::mem::take(&mut self.put_back) {
            return Ok(Some(trim(&self.line)));
        }
        // A line without a break is the end, even if a writer is adding to it just now.
        while self.torn == 0 && !self.unterminated {
            self.line.clear();
            if self.reader.read_until(b'\n', &mut self.line)? == 0 {
                break;
            }
            if !self.line.ends_with(b"\n") {
                if is_torn(trim(&self.line)) {
                    self.torn = self.line.len() as u64;
                    break;
                }
                self.unterminated = true;
            }
            let start = self.end;
            self.end.bytes += self.line.len() as u64;
            self.end.lines += 1;
            if !trim(&self.line).is_empty() {
                self.start = start;
                self.end.records += 1;
                return Ok(Some(trim(&self.line)));
            }
        }
        Ok(None)
    }

    /// Has the record that was just returned come again.
    pub fn put_back(&mut self) {
        self.put_back = true;
    }

    /// The next records with their line numbers; none at the end.
    pub fn batch(&mut self) -> io::Result<Vec<(u64, Vec<u8>)>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(record) = self.record()?.map(<[u8]>::to_vec)
        {
            bytes += record.len();
            batch.push((self.end.lines, record));
        }
        Ok(batch)
    }

    /// The size of a last record that a crash cut short.
    pub fn torn(&self) -> u64 {
        self.torn
    }

    /// Where the last record that was returned begins, or else where reading does.
    pub fn start(&self) -> Position {
        self.start
    }

    /// Where the next record goes, and whether a line break has to go first.
    pub fn end(&self) -> (Position, bool) {
        (self.end, self.unterminated)
    }

    pub fn into_file(self) -> R {
        self.reader.into_inner()
    }
}

/// Whether a record would be read back as it is.
pub(super) fn is_line(record: &[u8]) -> bool {
    !record.is_empty() && trim(record).len() == record.len() && !record.contains(&b'\n')
}

fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix(BOM).unwrap_or(line).trim_ascii()
}

/// Whether a last line without its break is the start of one record, and nothing else. Any other
/// line may hold or hide whole records, so it is passed on, to be read or reported as damage.
fn is_torn(line: &[u8]) -> bool {
    let ends_early =
        |json: &[u8]| serde_json::from_slice::<IgnoredAny>(json).is_err_and(|it| it.is_eof());
    // The parser takes a number that is cut ahead of a digit for a wrong one.
    line.starts_with(b"{") && (ends_early(line) || ends_early(&[line, b"0"].concat()))
}

#[cfg(fuzzing)]
pub(crate) fn records_of(file: &[u8]) -> Vec<Vec<u8>> {
    Lines::new(file).batch().unwrap().into_iter().map(|(_, record)| record).collect()
}
