//! The records of a file, as an editor or git may have left it.

use std::io::{self, BufRead, BufReader, Read};

use serde::de::IgnoredAny;

const BATCH_BYTES: usize = 1 << 20;
const BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Debug)]
pub(super) struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    number: u64,
    /// The offset behind the last whole line.
    whole: u64,
    /// Whether that line lacks its line break.
    unterminated: bool,
    torn: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(file: R) -> Self {
        let reader = BufReader::with_capacity(64 * 1024, file);
        Self { reader, line: Vec::new(), number: 0, whole: 0, unterminated: false, torn: 0 }
    }

    /// The next record.
    pub fn record(&mut self) -> io::Result<Option<&[u8]>> {
        // A line without a break is the end, even if a writer is adding to it just now.
        while self.torn == 0 && !self.unterminated {
            self.line.clear();
            if self.reader.read_until(b'\n', &mut self.line)? == 0 {
                break;
            }
            self.number += 1;
            if !self.line.ends_with(b"\n") {
                if is_torn(trim(&self.line)) {
                    self.torn = self.line.len() as u64;
                    break;
                }
                self.unterminated = true;
            }
            self.whole += self.line.len() as u64;
            if !trim(&self.line).is_empty() {
                return Ok(Some(trim(&self.line)));
            }
        }
        Ok(None)
    }

    /// The next records with their line numbers; none at the end.
    pub fn batch(&mut self) -> io::Result<Vec<(u64, Vec<u8>)>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(record) = self.record()?.map(<[u8]>::to_vec)
        {
            bytes += record.len();
            batch.push((self.number, record));
        }
        Ok(batch)
    }

    /// The size of a last record that a crash cut short.
    pub fn torn(&self) -> u64 {
        self.torn
    }

    /// Where the next record goes, and whether a line break has to go first.
    pub fn end(&self) -> (u64, bool) {
        (self.whole, self.unterminated)
    }
}

/// Whether a record would be read back as it is.
pub(super) fn is_line(record: &[u8]) -> bool {
    !record.is_empty() && trim(record).len() == record.len() && !record.contains(&b'\n')
}

fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix(BOM).unwrap_or(line).trim_ascii()
}

/// Whether a last line without its break is the start of a record, or the zeros that a file system
/// leaves for one. An editor may also save a whole record that way, and other damage is an error.
fn is_torn(line: &[u8]) -> bool {
    let written = line.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    let unfinished = serde_json::from_slice::<IgnoredAny>(&line[..written]).is_err();
    written < line.len() || line.starts_with(b"{") && unfinished && !line.contains(&b'\r')
}
