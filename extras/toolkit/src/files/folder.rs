//! A folder that no path leads out of.
//!
//! `cap-std` resolves each path inside the folder as it opens it. So `..`, absolute paths and links
//! cannot lead out, not even a link that appears after a check.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use cap_std::fs::Dir;
use cap_tempfile::TempFile;
use indelible::Call;

use super::text::Text;

const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_PATH_BYTES: usize = 4096;
/// How long a write waits for the lock.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Folder {
    pub dir: Dir,
    /// The absolute paths by which the model may name the folder.
    names: Vec<PathBuf>,
    max_file_bytes: u64,
}

impl Folder {
    pub fn open(root: &Path) -> io::Result<Self> {
        about(root, || {
            let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
            let names = vec![root.canonicalize()?, std::path::absolute(root)?];
            Ok(Self { dir, names, max_file_bytes: MAX_FILE_BYTES })
        })
    }

    /// One of its folders, which confines in the same way.
    pub fn enter(&self, path: &Path) -> io::Result<Self> {
        let names = self.names.iter().map(|name| name.join(path)).collect();
        Ok(Self { dir: self.dir.open_dir(path)?, names, ..*self })
    }

    pub fn named(self, name: &str) -> Self {
        Self { names: vec![name.into()], ..self }
    }

    pub fn with_files_up_to(self, max_file_bytes: u64) -> Self {
        Self { max_file_bytes, ..self }
    }

    pub fn name(&self) -> &Path {
        &self.names[0]
    }

    /// The one spelling of a path of the model's: relative, and without links or dots. It is empty for
    /// the folder itself. What it names need not exist yet.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        if path.as_os_str().len() > MAX_PATH_BYTES {
            return refuse(format!("is a path of more than {MAX_PATH_BYTES} bytes"));
        }
        let path = self.names.iter().find_map(|name| path.strip_prefix(name).ok()).unwrap_or(path);
        let path = Path::new(".").join(path);
        for known in path.ancestors() {
            let rest = path.strip_prefix(known).map_err(io::Error::other)?;
            match self.dir.canonicalize(known) {
                Ok(real) if rest.components().all(is_name) => {
                    return Ok(real.join(rest).components().filter(|it| is_name(*it)).collect());
                }
                Ok(_) => break,
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                Err(_) if self.dir.symlink_metadata(known).is_ok() => {
                    return refuse("leads through a link to nothing");
                }
                Err(_) => {}
            }
        }
        Err(missing())
    }

    pub fn is_folder(&self, real: &Path) -> bool {
        self.dir.is_dir(Path::new(".").join(real))
    }

    /// The text of a file that has to be there.
    pub fn read(&self, real: &Path) -> io::Result<Text> {
        self.read_any(real)?.ok_or_else(missing)
    }

    /// The text of a file, or `None` if there is none.
    pub fn read_any(&self, real: &Path) -> io::Result<Option<Text>> {
        let text = self.bytes(real)?.map(|bytes| match String::from_utf8(bytes) {
            Ok(text) if text.contains('\0') => refuse("is a binary file"),
            Ok(text) => Ok(Text::new(text)),
            Err(_) => refuse("is binary, or text in another encoding than UTF-8"),
        });
        text.transpose()
    }

    pub fn bytes(&self, real: &Path) -> io::Result<Option<Vec<u8>>> {
        let found = match self.dir.metadata(Path::new(".").join(real)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            found => found?,
        };
        // Opening a pipe or a device could block for ever.
        if !found.is_file() {
            return refuse(if found.is_dir() { "is a folder" } else { "is not a regular file" });
        }
        self.admit(found.len())?;
        let mut bytes = Vec::new();
        self.dir.open(real)?.take(self.max_file_bytes + 1).read_to_end(&mut bytes)?;
        self.admit(bytes.len() as u64).map(|()| Some(bytes))
    }

    /// Fails unless the model may put this into that file.
    pub fn check_write(&self, real: &Path, text: &Text) -> io::Result<()> {
        if self.dir.metadata(real).is_ok_and(|old| old.permissions().readonly()) {
            return refuse("is read-only");
        }
        if text.as_stored().contains('\0') {
            return refuse("would be a binary file, because the text holds a NUL");
        }
        self.admit(text.as_stored().len() as u64)
    }

    /// A reader sees the old file or the new one, also after a crash.
    pub fn write(&self, real: &Path, text: &Text) -> io::Result<()> {
        let name = real.file_name().ok_or_else(missing)?;
        let parent = self.dir.open_dir(self.create_parent(real)?)?;
        let mut file = TempFile::new(&parent)?;
        if let Ok(old) = parent.metadata(name) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(text.as_stored().as_bytes())?;
        file.as_file().sync_all()?;
        file.replace(name)
    }

    pub fn create_parent(&self, real: &Path) -> io::Result<PathBuf> {
        let parent = Path::new(".").join(real.parent().unwrap_or(real));
        self.dir.create_dir_all(&parent).map(|()| parent)
    }

    /// While it lives, no other editor or memory changes the folder, in any process. It is `None` where
    /// the system cannot lock a folder.
    pub fn lock(&self, call: &Call) -> io::Result<Option<File>> {
        let Ok(file) = self.dir.open(".").map(|file| file.into_std()) else { return Ok(None) };
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock)
                    if call.is_cancelled() || start.elapsed() > PATIENCE =>
                {
                    return refuse(
                        "Nothing was changed, because another program has locked the folder.",
                    );
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                locked => return Ok(locked.is_ok().then_some(file)),
            }
        }
    }

    fn admit(&self, bytes: u64) -> io::Result<()> {
        match self.max_file_bytes {
            limit if bytes > limit => refuse(format!("has {bytes} bytes; the limit is {limit}")),
            _ => Ok(()),
        }
    }
}

/// Names the path in an error, so that the model can put it right.
pub fn about<T>(path: &Path, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    work().map_err(|error| {
        let why = match (error.kind(), error.raw_os_error()) {
            // `cap-std` reports an escape as a denial that does not come from the system.
            (ErrorKind::PermissionDenied, None) => "leads outside the folder".to_owned(),
            (ErrorKind::NotFound, _) => "does not exist".to_owned(),
            _ => error.to_string(),
        };
        io::Error::new(error.kind(), format!("{:.300}: {why}", path.to_string_lossy()))
    })
}

pub fn refuse<T>(why: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(why.into()))
}

pub fn missing() -> io::Error {
    ErrorKind::NotFound.into()
}

fn is_name(part: Component<'_>) -> bool {
    matches!(part, Component::Normal(_))
}
