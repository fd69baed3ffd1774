//! Sessions as files of JSON Lines.

mod lease;
mod lines;
mod name;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use self::lease::FileLease;
use self::lines::Lines;
use super::store::{Lease, Store, Visit};
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};

/// Keeps each session in one JSON Lines file of a folder.
///
/// Files are private to their owner, synced before anything takes effect, and locked by the
/// operating system, so a lease ends with its process. The folder should be on a local disk.
#[derive(Clone, Debug)]
pub struct FileStore {
    folder: PathBuf,
}

impl FileStore {
    /// A store in `folder`, which is created when the first session is.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The file that holds the session `id`. Anything but lower-case letters, digits, `-` and `_`
    /// is percent-encoded, so no id can leave the folder or collide with another.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] for an id that is empty or too long for a file name.
    pub fn path(&self, id: &str) -> Result<PathBuf, Error> {
        Ok(self.folder.join(name::of(id)?))
    }

    /// Reads the journal at any path, a batch of lines at a time.
    pub(crate) async fn read_file(path: PathBuf, visit: Visit<'_>) -> Result<u64, Error> {
        let opened = blocking(&path, |path| match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => file.map(Lines::new).map(Some),
        });
        let Some(mut lines) = opened.await? else { return Ok(0) };
        loop {
            let batch;
            (batch, lines) = blocking(&path, move |_| Ok((lines.batch()?, lines))).await?;
            if batch.is_empty() {
                return Ok(lines.torn());
            }
            for (number, record) in batch {
                visit(&record).map_err(|mut error| {
                    error.0.message =
                        format!("{}, line {number}: {}", path.display(), error.message());
                    error
                })?;
            }
        }
    }
}

impl Store for FileStore {
    fn lease<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Box<dyn Lease>, Error>> {
        Box::pin(async move {
            let lease = blocking(&self.path(id)?, FileLease::take).await?;
            Ok(Box::new(lease.ok_or_else(|| busy(id))?) as Box<dyn Lease>)
        })
    }

    fn read<'a>(&'a self, id: &'a str, visit: Visit<'a>) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move { Self::read_file(self.path(id)?, visit).await })
    }

    fn list(&self) -> BoxFuture<'_, Result<Vec<String>, Error>> {
        Box::pin(blocking(&self.folder, |folder| {
            let entries = match folder.read_dir() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
                entries => entries?,
            };
            let mut ids = Vec::new();
            for entry in entries {
                let entry = entry?;
                let id = entry.file_name().to_str().and_then(name::id);
                ids.extend(id.filter(|_| has_record(&entry.path())));
            }
            ids.sort();
            Ok(ids)
        }))
    }

    fn delete<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let path = self.path(id)?;
            let deleted =
                blocking(&path, |path| FileLease::take(path)?.map(FileLease::delete).transpose());
            deleted.await?.ok_or_else(|| busy(id))
        })
    }
}

/// A crash can leave a file with only a part of its first record. One that cannot be read counts,
/// so that opening it reports why.
fn has_record(path: &Path) -> bool {
    let first = || Ok::<_, io::Error>(Lines::new(File::open(path)?).record()?.is_some());
    path.is_file() && first().unwrap_or(true)
}

fn busy(id: &str) -> Error {
    let message = format!("the session {id:?} is open elsewhere; try again once it is closed");
    Error::new(ErrorKind::Busy, message)
}

/// Does file I/O off the async threads, and names `path` in its errors.
async fn blocking<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, Error> {
    let owned = path.to_owned();
    let result = tokio::task::spawn_blocking(move || work(&owned)).await;
    result.unwrap_or_else(|stopped| Err(stopped.into())).map_err(|error| {
        let message = format!("{}: {error}; once that is put right, try again", path.display());
        Error::new(ErrorKind::Store, message).with_source(error)
    })
}

#[cfg(fuzzing)]
pub(crate) fn records_of(file: &[u8]) -> Vec<Vec<u8>> {
    Lines::new(file).batch().unwrap().into_iter().map(|(_, record)| record).collect()
}
