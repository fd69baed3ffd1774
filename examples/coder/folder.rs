//! Files, confined to one folder.
//!
//! `cap-std` resolves each path inside the folder as it opens it. So `..`, absolute paths and
//! symbolic links cannot lead out, not even a link that dangles or that appears after a check.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use cap_std::fs::Dir;

const MAX_FILE_BYTES: u64 = 128 * 1024;
const MAX_ENTRIES: usize = 1000;

pub struct Folder(Dir);

impl Folder {
    pub fn open(root: &Path) -> io::Result<Self> {
        about(root, || Dir::open_ambient_dir(root, cap_std::ambient_authority()).map(Self))
    }

    pub fn list(&self, path: &Path) -> io::Result<String> {
        about(path, || {
            let mut names = Vec::new();
            for entry in self.0.read_dir(path)? {
                let entry = entry?;
                let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
                names.push(format!("{}{slash}", entry.file_name().display()));
            }
            names.sort();
            if names.len() > MAX_ENTRIES {
                let more = names.split_off(MAX_ENTRIES).len();
                names.push(format!("and {more} more"));
            }
            Ok(names.join("\n"))
        })
    }

    pub fn read(&self, path: &Path) -> io::Result<String> {
        about(path, || {
            self.refuse_special(path)?;
            let mut bytes = Vec::new();
            self.0.open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
            refuse_large(&bytes)?;
            let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
            text.ok_or_else(|| io::Error::other("is not UTF-8 text"))
        })
    }

    pub fn write(&self, path: &Path, text: &str) -> io::Result<()> {
        about(path, || {
            // Git runs its hooks and parts of its settings, without anyone's approval.
            if path.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
                return Err(io::Error::other("belongs to git, and is read-only"));
            }
            refuse_large(text.as_bytes())?;
            self.refuse_special(path)?;
            if let Some(parent) = path.parent() {
                self.0.create_dir_all(parent)?;
            }
            self.0.write(path, text)
        })
    }

    /// Opening a pipe or a device could block for ever.
    fn refuse_special(&self, path: &Path) -> io::Result<()> {
        match self.0.metadata(path) {
            Ok(found) if !found.is_file() => Err(io::Error::other("is not a regular file")),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}

fn refuse_large(bytes: &[u8]) -> io::Result<()> {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("is larger than {} KiB", MAX_FILE_BYTES / 1024)));
    }
    Ok(())
}

/// Names the path in an error, so that the model can put it right.
fn about<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    work().map_err(|error| {
        // `cap-std` reports an escape as a denial that does not come from the system.
        let escapes = error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none();
        let why = if escapes { "leads outside the project".into() } else { error.to_string() };
        io::Error::new(error.kind(), format!("{}: {why}", path.display()))
    })
}
