//! Showing a visitor the records of a file, a batch at a time.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::disk::{blocking, if_found};
use super::handover::Findings;
use super::lines::{Lines, Position};
use super::mark;
use super::stamp::Stamp;
use super::tail::Tally;
use crate::error::Error;
use crate::journal::store::Visit;

/// Limits the readers in the process, each of which keeps a descriptor between its batches.
static READERS: Semaphore = Semaphore::const_new(64);

/// Reads the journal at any path, and returns the size of a torn last record.
pub(super) async fn read_file(path: &Path, visit: Visit<'_>) -> Result<u64, Error> {
    let read = read(path, |_, file| Ok((Lines::new(file), ())), visit).await?;
    Ok(read.map_or(0, |(lines, ())| lines.torn()))
}

/// Likewise from its mark on. The holder of its lease is left the `findings`.
pub(super) async fn read_file_from_mark(
    path: &Path,
    findings: Option<Arc<Findings>>,
    visit: Visit<'_>,
) -> Result<u64, Error> {
    let begin = |path: &Path, file: File| {
        let stamp = Stamp::of(&file)?;
        Ok((mark::lines(path, file)?, stamp))
    };
    let mut tally = Tally::default();
    let mut visit = |record: &[u8]| {
        tally.add(record);
        visit(record)
    };
    let Some((lines, stamp)) = read(path, begin, &mut visit).await? else { return Ok(0) };
    if let Some(findings) = findings {
        _ = findings.set((stamp, tally.finish(&lines)));
    }
    Ok(lines.torn())
}

/// Likewise from the byte `offset` on, and returns the offset behind the last record. That is 0 if
/// there is no file.
pub(super) async fn read_file_on(path: &Path, offset: u64, visit: Visit<'_>) -> Result<u64, Error> {
    let start = Position { bytes: offset, ..Position::default() };
    let begin = move |_: &Path, file: File| {
        let size = file.metadata()?.len();
        Ok((Lines::at(file, start)?, size))
    };
    let read = read(path, begin, visit).await?;
    Ok(read.filter(|(_, size)| *size >= offset).map_or(0, |(lines, _)| lines.end().0.bytes))
}

/// Returns the lines at their end, with whatever else `begin` has given, unless there is no file.
async fn read<T: Send + 'static>(
    path: &Path,
    begin: impl FnOnce(&Path, File) -> io::Result<(Lines<File>, T)> + Send + 'static,
    visit: Visit<'_>,
) -> Result<Option<(Lines<File>, T)>, Error> {
    let _permit = READERS.acquire().await;
    let opened = blocking(path, move |path| {
        if_found(File::open(path))?.map(|file| begin(path, file)).transpose()
    });
    let Some((mut lines, more)) = opened.await? else { return Ok(None) };
    loop {
        let batch;
        (batch, lines) = blocking(path, move |_| Ok((lines.batch()?, lines))).await?;
        if batch.is_empty() {
            return Ok(Some((lines, more)));
        }
        for (line, record) in batch {
            visit(&record).map_err(|error| at_line(path, line, error))?;
        }
    }
}

pub(super) fn at_line(path: &Path, line: u64, mut error: Error) -> Error {
    error.0.message = format!("{}, line {line}: {}", path.display(), error.message());
    error
}
