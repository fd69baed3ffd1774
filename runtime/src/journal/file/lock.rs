//! The operating system's lock on a session, which is all that an open one keeps a descriptor for.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::disk::{create_folder, identity, if_found, private};
use super::name;

/// The lock is on a file of its own: the journal stays readable on every system, and a rename by
/// an editor does not hand out a second lease.
#[derive(Debug)]
pub(super) struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    /// `None` if the session is locked already.
    pub fn take(journal: &Path) -> io::Result<Option<Self>> {
        create_folder(journal)?;
        loop {
            let path = name::beside(journal, "lock");
            let file = private().create(true).open(&path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
            // The last holder may have removed the file since it was opened here.
            let lock = Self { path, file };
            if lock.is_held()? {
                return Ok(Some(lock));
            }
        }
    }

    /// Whether anybody has the session. It leaves no file behind.
    pub fn is_taken(journal: &Path) -> io::Result<bool> {
        let Some(file) = if_found(File::open(name::beside(journal, "lock")))? else {
            return Ok(false);
        };
        match file.try_lock_shared() {
            Ok(()) => file.unlock().map(|()| false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Whether the locked file still has its name, without which it keeps nobody out.
    pub fn is_held(&self) -> io::Result<bool> {
        let Some(named) = if_found(fs::metadata(&self.path))? else { return Ok(false) };
        Ok(identity(&named) == identity(&self.file.metadata()?))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A file that has taken the name is another holder's.
        if cfg!(unix) && self.is_held().unwrap_or(false) {
            let _ = fs::remove_file(&self.path);
        }
        // Closing is not enough while a child process that is being spawned shares the file.
        let _ = self.file.unlock();
    }
}
