//! Appending to a journal, provided that it is still the one that was leased.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::disk::{if_found, private, sync_folder};
use super::lines::{Lines, Position, is_line};
use super::lock::Lock;
use super::mark;
use super::stamp::Stamp;

#[derive(Debug)]
pub(super) struct Appender {
    path: PathBuf,
    lock: Lock,
    /// The file as it was when it was leased or last written here; `None` if there was none.
    stamp: Option<Stamp>,
    /// What the file holds; `None` before the first write.
    tail: Option<Tail>,
}

/// Why nothing was written.
#[derive(Debug)]
pub(super) enum Failure {
    LockRemoved,
    JournalChanged,
    Io(io::Error),
}

/// The records from the mark on, as far as a writer needs to know them.
#[derive(Clone, Copy, Debug)]
struct Tail {
    /// The number of the first.
    first: u64,
    /// The CRC-32 of them all.
    checksum: u32,
    /// Where the last write began, which is where a record to be marked is looked for.
    recent: Position,
    end: Position,
    /// Whether the last line lacks its line break.
    unterminated: bool,
}

impl Appender {
    /// `None` if the session is leased already. The holder reads the journal after this, so the
    /// stamp vouches for what it has read.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        let Some(lock) = Lock::take(path)? else { return Ok(None) };
        let stamp = if_found(File::open(path))?.as_ref().map(Stamp::of).transpose()?;
        Ok(Some(Self { path: path.to_owned(), lock, stamp, tail: None }))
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
                let file = private().create(true).open(&self.path)?;
                self.stamp = Some(Stamp::of(&file)?).filter(|stamp| stamp.length == 0);
                file
            }
        };
        let stamp = Stamp::of(&file)?;
        let tail = match (self.tail, self.stamp.as_ref() == Some(&stamp)) {
            (Some(tail), true) => return Ok((file, tail)),
            (None, true) => Tail::read(mark::lines(&self.path, &file)?)?,
            (Some(known), false) => known.find_in(&file)?.ok_or(Failure::JournalChanged)?,
            (None, false) => return Err(Failure::JournalChanged),
        };
        sync_folder(&self.path)?;
        (self.stamp, self.tail) = (Some(stamp), Some(tail));
        Ok((file, tail))
    }
}

impl Tail {
    /// Takes in the records that `lines` has left.
    fn read(mut lines: Lines<&File>) -> io::Result<Self> {
        let (mut checksum, mut count) = (crc32fast::Hasher::new(), 0);
        while let Some(record) = lines.record()? {
            checksum.update(record);
            count += 1;
        }
        let ((end, unterminated), checksum) = (lines.end(), checksum.finalize());
        Ok(Self { first: end.records - count, checksum, recent: lines.start(), end, unterminated })
    }

    /// The same records and no others in a file that was touched, as by an editor or `chmod`.
    fn find_in(self, file: &File) -> io::Result<Option<Self>> {
        let mut lines = Lines::at(file, Position::default())?;
        while lines.end().0.records < self.first && lines.record()?.is_some() {}
        let found = Self::read(lines)?;
        let content = |tail: &Self| (tail.first, tail.end.records, tail.checksum);
        Ok((content(&found) == content(&self)).then_some(found))
    }

    /// The bytes that add `records`, and the tail once they are written.
    fn extended(mut self, records: &[Vec<u8>]) -> (Vec<u8>, Self) {
        let mut bytes = Vec::from_iter(std::mem::take(&mut self.unterminated).then_some(b'\n'));
        self.recent = Position { bytes: self.end.bytes + bytes.len() as u64, ..self.end };
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        for record in records {
            checksum.update(record);
            bytes.extend_from_slice(record);
            bytes.push(b'\n');
        }
        self.checksum = checksum.finalize();
        self.end.bytes += bytes.len() as u64;
        self.end.lines += records.len() as u64;
        self.end.records += records.len() as u64;
        (bytes, self)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
