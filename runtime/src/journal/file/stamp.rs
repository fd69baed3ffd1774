//! Telling cheaply that nobody has touched a file.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::time::SystemTime;

use super::disk::identity;

const ENDING_BYTES: u64 = 32;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub length: u64,
    identity: Option<(u64, u64)>,
    modified: Option<SystemTime>,
    /// Unlike the time of modification, this is not carried over by a copy.
    changed: Option<(i64, i64)>,
    /// The last bytes, for clocks that are too coarse. They hold a checksum of the whole journal.
    ending: Vec<u8>,
}

impl Stamp {
    pub fn of(mut file: &File) -> io::Result<Self> {
        let (metadata, mut ending) = (file.metadata()?, Vec::new());
        file.seek(SeekFrom::Start(metadata.len().saturating_sub(ENDING_BYTES)))?;
        file.take(ENDING_BYTES).read_to_end(&mut ending)?;
        Ok(Self {
            length: metadata.len(),
            identity: identity(&metadata),
            modified: metadata.modified().ok(),
            changed: changed(&metadata),
            ending,
        })
    }
}

#[cfg(unix)]
fn changed(file: &Metadata) -> Option<(i64, i64)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.ctime(), file.ctime_nsec()))
}

#[cfg(not(unix))]
fn changed(_: &Metadata) -> Option<(i64, i64)> {
    None
}
