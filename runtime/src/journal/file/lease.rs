//! A locked file that is appended to.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::blocking;
use super::lines::{Lines, is_line};
use crate::BoxFuture;
use crate::error::Error;
use crate::journal::Lease;

#[derive(Debug)]
pub(super) struct FileLease {
    path: PathBuf,
    /// Shared with a write that is under way, so that the lock outlasts it.
    writer: Arc<Mutex<Writer>>,
}

#[derive(Debug)]
struct Writer {
    path: PathBuf,
    /// The lock is on a file of its own: the journal stays readable on every system, and a rename
    /// by an editor does not hand out a second lease.
    lock: File,
    /// The open journal; `None` before the first write and after a failed one.
    tail: Option<Tail>,
}

#[derive(Debug)]
struct Tail {
    file: File,
    records: u64,
}

impl FileLease {
    /// `None` if the session is leased already.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        create_private_folder(folder_of(path))?;
        loop {
            let lock = open_private(&lock_path(path))?;
            match lock.try_lock() {
                Ok(()) if !is_linked(&lock)? => continue,
                Ok(()) => {
                    let writer = Writer { path: path.to_owned(), lock, tail: None };
                    return Ok(Some(Self {
                        path: path.to_owned(),
                        writer: Arc::new(writer.into()),
                    }));
                }
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    pub fn delete(self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| sync_folder(&self.path)),
        }
    }
}

impl Lease for FileLease {
    fn append<'a>(
        &'a mut self,
        at: u64,
        records: &'a [Vec<u8>],
    ) -> BoxFuture<'a, Result<(), Error>> {
        let (writer, records) = (Arc::clone(&self.writer), records.to_vec());
        Box::pin(blocking(&self.path, move |_| {
            writer.lock().unwrap_or_else(PoisonError::into_inner).append(at, &records)
        }))
    }
}

impl Writer {
    fn append(&mut self, at: u64, records: &[Vec<u8>]) -> io::Result<()> {
        if !records.iter().all(|record| is_line(record)) {
            return Err(io::Error::other("a record must be one line without space at its ends"));
        }
        let mut tail = match self.tail.take() {
            Some(tail) if is_linked(&tail.file)? => tail,
            _ => Tail::open(&self.path)?,
        };
        let Some(repeated) = tail.records.checked_sub(at) else {
            let have = tail.records;
            return Err(io::Error::other(format!("it has {have} records, where {at} were stored")));
        };
        let mut bytes = Vec::new();
        for record in records.iter().skip(repeated.try_into().unwrap_or(usize::MAX)) {
            bytes.extend_from_slice(record);
            bytes.push(b'\n');
            tail.records += 1;
        }
        let start = tail.file.stream_position()?;
        if let Err(error) = tail.file.write_all(&bytes).and_then(|()| tail.file.sync_data()) {
            // After a failed sync the kernel may have dropped the pages, so none of it counts.
            let _ = tail.file.set_len(start);
            return Err(error);
        }
        self.tail = Some(tail);
        Ok(())
    }
}

/// The lock's file goes with the lease. Whoever had opened it meanwhile sees that it is unlinked.
impl Drop for Writer {
    fn drop(&mut self) {
        if cfg!(unix) {
            let _ = fs::remove_file(lock_path(&self.path));
        }
        // Closing is not enough while a child process that is being spawned shares the file.
        let _ = self.lock.unlock();
    }
}

impl Tail {
    /// Finds the end of the last whole record, and cuts off a torn one.
    fn open(path: &Path) -> io::Result<Self> {
        let mut file = open_private(path)?;
        let (mut lines, mut records) = (Lines::new(&file), 0);
        while lines.record()?.is_some() {
            records += 1;
        }
        let (end, unterminated) = lines.end();
        file.set_len(end)?;
        file.seek(SeekFrom::Start(end))?;
        if unterminated {
            file.write_all(b"\n")?;
        }
        sync_folder(path)?;
        Ok(Self { file, records })
    }
}

/// A synced journal is only as durable as the names of the folders that lead to it.
fn create_private_folder(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.exists());
    let missing: Vec<&Path> = missing.collect();
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    missing.into_iter().try_for_each(sync_folder)
}

fn open_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

fn lock_path(journal: &Path) -> PathBuf {
    journal.with_extension("lock")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a file's name durable. Windows does that with the file.
fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder_of(path))?.sync_all() } else { Ok(()) }
}

#[cfg(unix)]
fn is_linked(file: &File) -> io::Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) > 0)
}

#[cfg(not(unix))]
fn is_linked(_: &File) -> io::Result<bool> {
    Ok(true)
}
