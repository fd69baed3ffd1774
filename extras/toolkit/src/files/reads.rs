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

impl Reads {
    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self { folder: Some(folder.canonicalize()?), ..Self::default() })
    }

    pub(super) fn record(&self, call: &Call, file: &Path, text: &Text) -> io::Result<()> {
        let (key, version) = (key(call, file), digest(text.as_stored().as_bytes()));
        let Some(folder) = self.folder_for(call) else {
            self.entries.lock().unwrap_or_else(PoisonError::into_inner).insert(key, version);
            return Ok(());
        };
        // An entry that a crash has torn matches nothing, so the model reads the file again.
        let stored = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(key), version));
        stored.map_err(|error| failed(&error))
    }

    /// Whether `text` is what the model last saw of the file, if it is known to have seen any.
    pub(super) fn is_current(
        &self,
        call: &Call,
        file: &Path,
        text: &Text,
    ) -> io::Result<Option<bool>> {
        let key = key(call, file);
        let seen = match self.folder_for(call).map(|folder| fs::read_to_string(folder.join(&key))) {
            None => self.entries.lock().unwrap_or_else(PoisonError::into_inner).get(&key).cloned(),
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => None,
            Some(stored) => Some(stored.map_err(|error| failed(&error))?),
        };
        Ok(seen.map(|version| version == digest(text.as_stored().as_bytes())))
    }

    fn folder_for(&self, call: &Call) -> Option<&Path> {
        call.session_id().and(self.folder.as_deref())
    }
}

fn key(call: &Call, file: &Path) -> String {
    let session = call.session_id().unwrap_or_default();
    digest(&[file.as_os_str().as_encoded_bytes(), session.as_bytes()].join(&0))
}

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn failed(error: &io::Error) -> io::Error {
    io::Error::other(format!("the record of what was read is out of reach: {error}"))
}
