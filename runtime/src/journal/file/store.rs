//! The store: a folder with a file for each session.

use std::fmt;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::{blocking, remove, sync_folder};
use super::handover::Handovers;
use super::index::Index;
use super::lease::FileLease;
use super::lines::Lines;
use super::lock::Lock;
use super::read::{read_file, read_file_from_mark, read_file_on};
use super::{inbox, mark, name};
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};
use crate::journal::query::Query;
use crate::journal::store::{Lease, Letters, Store, Visit, not_found};
use crate::journal::summary::Summary;

/// Keeps each session in one JSON Lines file of a folder.
///
/// Files are private to their owner, synced before anything takes effect, and locked by the
/// operating system, so a lease ends with its process. The folder should be on a local disk.
#[derive(Clone)]
pub struct FileStore {
    folder: PathBuf,
    handovers: Arc<Handovers>,
    index: Arc<Index>,
}

impl FileStore {
    /// A store in `folder`, which is created when the first session is.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), handovers: Arc::default(), index: Arc::default() }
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
            let lease = FileLease::take(&self.path(id)?, &self.handovers).await?;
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
        Box::pin(async move {
            let path = self.path(id)?;
            read_file_from_mark(&path, self.handovers.take(&path), visit).await
        })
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
            self.index.forget(id);
            if deleted { Ok(()) } else { Err(busy(id)) }
        })
    }

    fn read_on<'a>(
        &'a self,
        id: &'a str,
        place: u64,
        visit: Visit<'a>,
    ) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move {
            let end = read_file_on(&self.path(id)?, place, visit).await?;
            if end == 0 { Err(not_found(id)) } else { Ok(end) }
        })
    }

    fn query<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Option<Vec<Summary>>, Error>> {
        Box::pin(async { self.index.query(self, &self.folder, query).await.map(Some) })
    }

    fn post<'a>(&'a self, id: &'a str, letter: &'a [u8]) -> BoxFuture<'a, Result<(), Error>> {
        let letter = letter.to_vec();
        Box::pin(async move {
            let is_posted = blocking(&self.path(id)?, move |path| post(path, &letter)).await?;
            if is_posted { Ok(()) } else { Err(not_found(id)) }
        })
    }

    fn letters<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Letters, Error>> {
        Box::pin(async move { blocking(&self.path(id)?, inbox::letters).await })
    }
}

impl fmt::Debug for FileStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileStore").field("folder", &self.folder).finish_non_exhaustive()
    }
}

/// False if there is no such session.
fn post(journal: &Path, letter: &[u8]) -> io::Result<bool> {
    if !has_record(journal) {
        return Ok(false);
    }
    let posted = inbox::post(journal, letter);
    // It may have been deleted meanwhile.
    if journal.exists() { posted.map(|()| true) } else { inbox::clear(journal).map(|()| false) }
}

/// False if the session is leased.
fn delete(journal: &Path) -> io::Result<bool> {
    let Some(_lock) = Lock::take(journal)? else { return Ok(false) };
    mark::clear(journal)?;
    let existed = remove(journal)?;
    inbox::clear(journal)?;
    name::copies(journal).try_for_each(|copy| remove(&copy).map(drop))?;
    if existed {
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
