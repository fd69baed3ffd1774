//! The store: a folder with a file for each session.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::disk::{blocking, remove, sync_folder};
use super::lease::FileLease;
use super::lines::Lines;
use super::lock::Lock;
use super::read::{read_file, read_file_from_mark};
use super::{mark, name};
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};
use crate::journal::store::{Lease, Store, Visit};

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
}

impl Store for FileStore {
    fn lease<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Box<dyn Lease>, Error>> {
        Box::pin(async move {
            let lease = blocking(&self.path(id)?, FileLease::take).await?;
            Ok(Box::new(lease.ok_or_else(|| busy(id))?) as Box<dyn Lease>)
        })
    }

    fn read<'a>(&'a self, id: &'a str, visit: Visit<'a>) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move { read_file(&self.path(id)?, visit).await })
    }

    fn read_from_mark<'a>(
        &'a self,
        id: &'a str,
        visit: Visit<'a>,
    ) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move { read_file_from_mark(&self.path(id)?, visit).await })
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
            let deleted = blocking(&self.path(id)?, delete).await?;
            if deleted { Ok(()) } else { Err(busy(id)) }
        })
    }
}

/// False if the session is leased.
fn delete(journal: &Path) -> io::Result<bool> {
    let Some(_lock) = Lock::take(journal)? else { return Ok(false) };
    mark::clear(journal)?;
    if remove(journal)? {
        sync_folder(journal)?;
    }
    Ok(true)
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
