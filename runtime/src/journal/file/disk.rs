//! File operations that are private, durable and off the async threads.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

use tokio::sync::Semaphore;

use crate::error::{Error, ErrorKind};

/// Limits the operations under way in the process, and so the descriptors that they take.
static OPERATIONS: Semaphore = Semaphore::const_new(64);

/// Does file I/O off the async threads, and names `path` in its errors.
pub(super) async fn blocking<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, Error> {
    let (owned, permit) = (path.to_owned(), OPERATIONS.acquire().await);
    let result = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work(&owned)
    });
    result.await.unwrap_or_else(|stopped| Err(stopped.into())).map_err(|error| {
        let failure = Error::new(ErrorKind::Store, format!("{}: {error}", path.display()));
        failure.with_way_on(Some("once that is put right, try again")).with_source(error)
    })
}

/// Options for reading and writing, with which a new file is its owner's alone.
pub(super) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

/// `None` in place of the error for a file that does not exist.
pub(super) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Returns whether there was a file.
pub(super) fn remove(path: &Path) -> io::Result<bool> {
    Ok(if_found(fs::remove_file(path))?.is_some())
}

/// Creates the folder that `file` goes in. A synced journal is only as durable as the names of the
/// folders that lead to it.
pub(super) fn create_folder(file: &Path) -> io::Result<()> {
    let folder = folder_of(file);
    let missing = folder.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.exists());
    let missing: Vec<&Path> = missing.collect();
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    missing.into_iter().try_for_each(sync_folder)
}

/// Makes a file's name durable. Windows does that with the file.
pub(super) fn sync_folder(file: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder_of(file))?.sync_all() } else { Ok(()) }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What tells a file from another that has taken its name, where the system has such a thing.
#[cfg(unix)]
pub(super) fn identity(file: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.dev(), file.ino()))
}

#[cfg(not(unix))]
pub(super) fn identity(_: &Metadata) -> Option<(u64, u64)> {
    None
}
