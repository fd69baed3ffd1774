//! Appending to a journal, provided that it is still the one that was leased.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::{if_found, private, sync_folder};
use super::handover::Findings;
use super::lines::is_line;
use super::lock::Lock;
use super::stamp::Stamp;
use super::tail::Tail;
use super::{inbox, mark};

#[derive(Debug)]
pub(super) struct Appender {
    path: PathBuf,
    lock: Lock,
    /// The file as it was when it was leased or last written here; `None` if there was none.
    stamp: Option<Stamp>,
    /// What the file holds; `None` before the first write.
    tail: Option<Tail>,
    pub findings: Arc<Findings>,
}

/// Why nothing was written.
#[derive(Debug)]
pub(super) enum Failure {
    LockRemoved,
    JournalChanged,
    Io(io::Error),
}

impl Appender {
    /// `None` if the session is leased already. The holder reads the journal after this, so the
    /// stamp vouches for what it has read.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        let Some(lock) = Lock::take(path)? else { return Ok(None) };
        let stamp = if_found(File::open(path))?.as_ref().map(Stamp::of).transpose()?;
        Ok(Some(Self { path: path.to_owned(), lock, stamp, tail: None, findings: Arc::default() }))
    }

    pub fn append(&mut self, at: u64, records: &[Vec<u8>]) -> Result<(), Failure> {
        if !records.iter().all(|record| is_line(record)) {
            let message = "a record must be one line without space at its ends";
            return Err(io::Error::other(message).into());
        }
        let (file, tail) = self.open()?;
        let have = tail.end.records;
        let Some(repeated) = have.checked_sub(at) else {
            let message = format!("it has {have} records, where {at} were stored");
            return Err(io::Error::other(message).into());
        };
        let new = records.get(repeated.try_into().unwrap_or(usize::MAX)..).unwrap_or_default();
        let (bytes, extended) = tail.extended(new);
        if let Err(error) = self.write(&file, tail.end.bytes, &bytes) {
            // After a failed sync the kernel may have dropped the pages, so none of it counts.
            let _ = file.set_len(tail.end.bytes);
            self.stamp = Stamp::of(&file).ok().or(self.stamp.take());
            return Err(error.into());
        }
        self.tail = Some(extended);
        Ok(())
    }

    pub fn mark(&mut self, number: u64) -> Result<(), Failure> {
        let (file, tail) = self.open()?;
        let from = Some(tail.recent).filter(|recent| recent.records <= number);
        Ok(mark::set(&self.path, &file, from.unwrap_or_default(), number)?)
    }

    /// Writes at `offset`, in place of a torn record if there is one.
    fn write(&mut self, mut file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.stamp.as_ref().is_some_and(|stamp| stamp.length > offset) {
            file.set_len(offset)?;
        }
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)?;
        // A sync takes long enough for someone to copy over the file, so the stamp comes first.
        self.stamp = Some(Stamp::of(file)?);
        file.sync_data()
    }

    /// Opens the journal, unless it or its lock has been taken from this holder.
    fn open(&mut self) -> Result<(File, Tail), Failure> {
        if !self.lock.is_held()? {
            return Err(Failure::LockRemoved);
        }
        let file = match if_found(private().open(&self.path))? {
            Some(file) => file,
            None if self.stamp.is_some() => return Err(Failure::JournalChanged),
            None => {
                // A crash may have left letters to an earlier session of this name.
                inbox::clear(&self.path)?;
                let file = private().create(true).open(&self.path)?;
                self.stamp = Some(Stamp::of(&file)?).filter(|stamp| stamp.length == 0);
                file
            }
        };
        let stamp = Stamp::of(&file)?;
        let tail = match (self.tail, self.stamp.as_ref() == Some(&stamp)) {
            (Some(tail), true) => return Ok((file, tail)),
            (None, true) => match self.findings.get().filter(|(read, _)| *read == stamp) {
                Some((_, tail)) => *tail,
                None => Tail::read(mark::lines(&self.path, &file)?)?,
            },
            (Some(known), false) => known.find_in(&file)?.ok_or(Failure::JournalChanged)?,
            (None, false) => return Err(Failure::JournalChanged),
        };
        sync_folder(&self.path)?;
        (self.stamp, self.tail) = (Some(stamp), Some(tail));
        Ok((file, tail))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
