//! Showing a visitor the records of a file, a batch at a time.

use std::fs::File;
use std::io;
use std::path::Path;

use tokio::sync::Semaphore;

use super::disk::{blocking, if_found};
use super::lines::Lines;
use super::mark;
use crate::error::Error;
use crate::journal::store::Visit;

/// Limits the readers in the process, each of which keeps a descriptor between its batches.
static READERS: Semaphore = Semaphore::const_new(64);

/// Reads the journal at any path, and returns the size of a torn last record.
pub(super) async fn read_file(path: &Path, visit: Visit<'_>) -> Result<u64, Error> {
    read(path, |_, file| Ok(Lines::new(file)), visit).await
}

pub(super) async fn read_file_from_mark(path: &Path, visit: Visit<'_>) -> Result<u64, Error> {
    read(path, mark::lines, visit).await
}

async fn read(
    path: &Path,
    begin: fn(&Path, File) -> io::Result<Lines<File>>,
    visit: Visit<'_>,
) -> Result<u64, Error> {
    let _permit = READERS.acquire().await;
    let opened = blocking(path, move |path| {
        if_found(File::open(path))?.map(|file| begin(path, file)).transpose()
    });
    let Some(mut lines) = opened.await? else { return Ok(0) };
    loop {
        let batch;
        (batch, lines) = blocking(path, move |_| Ok((lines.batch()?, lines))).await?;
        if batch.is_empty() {
            return Ok(lines.torn());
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
