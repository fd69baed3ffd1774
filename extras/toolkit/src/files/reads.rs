//! The version of each file that the model of a session last saw.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use indelible::Call;
use sha2::{Digest, Sha256};

use super::text::Text;

#[derive(Debug, Default)]
pub struct Reads {
    /// For stored sessions: one small file for each entry.
    folder: Option<PathBuf>,
    entries: Mutex<HashMap<String, String>>,
}

#[derive(Clone, Copy)]
pub(super) enum Seen {
    Nothing,
    /// Another version.
    Older,
    /// This version, and so many of its lines from the top.
    Lines(usize),
}

impl Reads {
    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self { folder: Some(folder.canonicalize()?), ..Self::default() })
    }

    /// Notes that the model knows this version, and so many of its lines from the top.
    pub(super) fn record(
        &self,
        call: &Call,
        file: &Path,
        text: &Text,
        lines: usize,
    ) -> io::Result<()> {
        let (key, entry) = (key(call, file), format!("{lines} {}", version(text)));
        let Some(folder) = self.folder_for(call) else {
            self.entries.lock().unwrap_or_else(PoisonError::into_inner).insert(key, entry);
            return Ok(());
        };
        // An entry that a crash has torn matches nothing, so the model reads the file again.
        let stored = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(key), entry));
        stored.map_err(|error| failed(&error))
    }

    /// What the model knows of a file that now holds `text`.
    pub(super) fn seen(&self, call: &Call, file: &Path, text: &Text) -> io::Result<Seen> {
        let key = key(call, file);
        let entry = match self.folder_for(call).map(|folder| fs::read_to_string(folder.join(&key)))
        {
            None => self.entries.lock().unwrap_or_else(PoisonError::into_inner).get(&key).cloned(),
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => None,
            Some(stored) => Some(stored.map_err(|error| failed(&error))?),
        };
        let Some(entry) = entry else { return Ok(Seen::Nothing) };
        let current = entry.split_once(' ').filter(|(_, seen)| *seen == version(text));
        Ok(current.and_then(|(lines, _)| lines.parse().ok()).map_or(Seen::Older, Seen::Lines))
    }

    fn folder_for(&self, call: &Call) -> Option<&Path> {
        call.session_id().and(self.folder.as_deref())
    }
}

fn key(call: &Call, file: &Path) -> String {
    let session = call.session_id().unwrap_or_default();
    digest(&[file.as_os_str().as_encoded_bytes(), session.as_bytes()].join(&0))
}

fn version(text: &Text) -> String {
    digest(text.as_stored().as_bytes())
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn failed(error: &io::Error) -> io::Error {
    io::Error::other(format!("the record of what was read is out of reach: {error}"))
}
