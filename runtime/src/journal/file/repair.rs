//! A damaged journal: reading its intact part, and cutting it there behind a copy of the whole.

use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use super::disk::{blocking, private, sync_folder};
use super::lines::{Lines, Position};
use super::lock::Lock;
use super::read::{at_line, read_file};
use super::store::FileStore;
use super::{mark, name};
use crate::error::{Error, ErrorKind};
use crate::journal::reader::{Replay, Replayed};
use crate::journal::record::header;

/// What [`FileStore::repair`] did.
#[derive(Debug)]
pub struct Repair {
    damage: Error,
    copy: PathBuf,
    kept_records: u64,
    cut_bytes: u64,
}

impl Repair {
    /// What was wrong with the first record that is cut.
    #[must_use]
    pub fn damage(&self) -> &Error {
        &self.damage
    }

    /// The file that holds the whole journal as it was.
    #[must_use]
    pub fn copy(&self) -> &Path {
        &self.copy
    }

    /// How many records are left.
    #[must_use]
    pub fn kept_records(&self) -> u64 {
        self.kept_records
    }

    /// The size of what was cut.
    #[must_use]
    pub fn cut_bytes(&self) -> u64 {
        self.cut_bytes
    }
}

impl FileStore {
    /// Cuts the journal in `file` ahead of its first damaged record, and keeps a copy of the whole
    /// beside it. `None` means that it is not damaged. [`path`](Self::path) gives a session's file.
    ///
    /// Calls that were recorded in the cut part may have run, and the session may run them again.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Busy`] while the session is open, [`ErrorKind::Journal`] if the file is no
    /// journal or a newer release has written to it, and [`ErrorKind::Store`]. Nothing is cut then.
    pub async fn repair(file: impl AsRef<Path>) -> Result<Option<Repair>, Error> {
        repair(file.as_ref()).await
    }
}

/// The intact part of the journal at `path`, and what is wrong with the record behind it.
pub(crate) async fn salvage(path: &Path) -> Result<(Replayed, Option<Error>), Error> {
    let (mut replay, mut intact) = (Replay::with_past(), 0_u64);
    let damage = match read_file(path, &mut |it| replay.take(it).map(|()| intact += 1)).await {
        Ok(torn) => return Ok((replay.finish(torn), None)),
        Err(error) if error.kind() == ErrorKind::Journal => error,
        Err(error) => return Err(error),
    };
    // A part of the damaged record may have been applied, so the rest is read again without it.
    replay = Replay::with_past();
    let mut wanted = 0..intact;
    read_file(path, &mut |record| wanted.next().map_or(Ok(()), |_| replay.take(record))).await?;
    Ok((replay.finish(0), Some(damage)))
}

async fn repair(path: &Path) -> Result<Option<Repair>, Error> {
    blocking(path, |path| {
        let Some(_lock) = Lock::take(path)? else {
            let message = format!("{}: the session is open; close it first", path.display());
            return Ok(Err(Error::new(ErrorKind::Busy, message)));
        };
        let file = private().open(path)?;
        let Some((at, damage)) = first_damage(&file)? else { return Ok(Ok(None)) };
        let damage = at_line(path, at.lines + 1, damage);
        match objection(path, &file, at)? {
            Some(error) => Ok(Err(error)),
            None => cut(path, &file, at, damage).map(|repair| Ok(Some(repair))),
        }
    })
    .await?
}

fn first_damage(file: &File) -> io::Result<Option<(Position, Error)>> {
    let (mut lines, mut replay) = (Lines::new(file), Replay::default());
    while let Some(record) = lines.record()? {
        if let Err(error) = replay.take(record) {
            return Ok(Some((lines.start(), error)));
        }
    }
    Ok(None)
}

/// Why what follows `at` must not be cut: it is no journal, or a newer release has written to it.
fn objection(path: &Path, file: &File, at: Position) -> io::Result<Option<Error>> {
    let (mut lines, mut is_journal) = (Lines::at(file, at)?, at.records > 0);
    while let Some(line) = lines.record()? {
        is_journal |= header::find_all(line).next().is_some();
        let newer = header::find_all(line).chain([line]).find_map(header::refuse_newer);
        if let Some(newer) = newer {
            return Ok(Some(at_line(path, lines.end().0.lines, newer)));
        }
    }
    let message = format!("{}: the file holds no header of a journal", path.display());
    Ok((!is_journal).then(|| Error::new(ErrorKind::Journal, message)))
}

fn cut(path: &Path, mut file: &File, at: Position, damage: Error) -> io::Result<Repair> {
    let (copy, mut target) = create_copy(path)?;
    file.rewind()?;
    let length = io::copy(&mut file, &mut target)?;
    target.sync_all()?;
    mark::clear(path)?;
    sync_folder(path)?;
    file.set_len(at.bytes)?;
    file.sync_all()?;
    let cut_bytes = length.saturating_sub(at.bytes);
    Ok(Repair { damage, copy, kept_records: at.records, cut_bytes })
}

/// A new file beside the journal. The copy from an earlier repair stays.
fn create_copy(journal: &Path) -> io::Result<(PathBuf, File)> {
    for path in name::copies(journal) {
        match private().create_new(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => return Ok((path, file?)),
        }
    }
    Err(io::Error::other("it has 99 copies from earlier repairs; remove one"))
}
