//! Notes that the model keeps for itself, from one session to the next.

use std::path::{Path, PathBuf};
use std::{fs, io};

use indelible::{Call, ClientTool, tool, toolset};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Change, Edit, Entry, Folder, Walk, Workspace, about, refuse};

const ROOT: &str = "/memories";
const DEFAULT_MAX_BYTES: u64 = 1 << 20;

/// Anthropic's memory tool on a folder, which the model knows as `/memories`.
///
/// Files are confined, read and written as by an [`Editor`](crate::Editor). Sessions can share the
/// folder, and each then reads what the others wrote, so give each user or tenant their own.
///
/// ```
/// use indelible::prelude::*;
/// use indelible_toolkit::Memory;
///
/// #[agent(model = "claude-opus-5-5", system = "You coach a runner.", tools(self.memory.*))]
/// struct Coach {
///     memory: Memory,
/// }
///
/// fn coach(runner: u64) -> std::io::Result<Coach> {
///     Ok(Coach { memory: Memory::open(format!("memories/{runner}"))?.max_bytes(100_000) })
/// }
/// ```
#[derive(Debug)]
pub struct Memory {
    files: Workspace,
    max_bytes: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
enum Command {
    View { path: PathBuf, view_range: Option<[i64; 2]> },
    Create { path: PathBuf, file_text: String },
    StrReplace { path: PathBuf, old_str: String, new_str: Option<String> },
    Insert { path: PathBuf, insert_line: usize, insert_text: String },
    Delete { path: PathBuf },
    Rename { old_path: PathBuf, new_path: PathBuf },
}

#[toolset]
impl Memory {
    /// Keeps notes that last from one conversation to the next, as text files in the folder
    /// `/memories`. View that folder before you begin. `create` writes a whole file, `str_replace`
    /// replaces text that stands in it exactly once, and `insert` adds text after a line.
    #[tool(implements = ClientTool::MEMORY, serial)]
    fn memory(&self, #[input] command: &Command, call: &Call) -> io::Result<String> {
        let edit = |path, edit| self.files.edit(path, edit, call, |change| self.admit(change));
        match command {
            Command::View { path, view_range } => self.files.view(path, *view_range, call),
            Command::Create { path, file_text } => edit(path, Edit::Create(file_text)),
            Command::StrReplace { path, old_str: old, new_str } => {
                edit(path, Edit::Replace { old, new: new_str.as_deref().unwrap_or("") })
            }
            Command::Insert { path, insert_line, insert_text: text } => {
                edit(path, Edit::Insert { after_line: *insert_line, text })
            }
            Command::Delete { path } => self.delete(path, call),
            Command::Rename { old_path, new_path } => self.rename(old_path, new_path, call),
        }
    }
}

impl Memory {
    /// The memory in `folder`, which is created if it is missing.
    ///
    /// # Errors
    ///
    /// If the folder cannot be created or opened.
    pub fn open(folder: impl AsRef<Path>) -> io::Result<Self> {
        let folder = folder.as_ref();
        about(folder, || fs::create_dir_all(folder))?;
        let files = Workspace::new(Folder::open(folder)?.named(ROOT));
        Ok(Self { files, max_bytes: DEFAULT_MAX_BYTES })
    }

    /// How much the folder may hold, counting text and names. The default is 1 MiB. Past it, the model
    /// is told to make room, and can only delete and shorten.
    #[must_use]
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// As [`Editor::remember_in`](crate::Editor::remember_in), with a folder outside the memory.
    ///
    /// # Errors
    ///
    /// If the folder cannot be created.
    pub fn remember_in(self, folder: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self { files: self.files.remember_in(folder.as_ref())?, ..self })
    }

    fn delete(&self, path: &Path, call: &Call) -> io::Result<String> {
        let (dir, _lock) = (&self.files.folder.dir, self.files.folder.lock(call)?);
        about(path, || {
            let real = self.entry(path)?;
            self.files.check_unchanged(&real, call)?;
            match dir.symlink_metadata(&real)?.is_dir() {
                true => dir.remove_dir_all(&real)?,
                false => dir.remove_file(&real)?,
            }
            Ok(format!("Deleted {}.", path.display()))
        })
    }

    fn rename(&self, old: &Path, new: &Path, call: &Call) -> io::Result<String> {
        let (folder, _lock) = (&self.files.folder, self.files.folder.lock(call)?);
        let from = about(old, || {
            let from = self.entry(old)?;
            folder.dir.symlink_metadata(&from).map(|_| from)
        })?;
        about(new, || {
            let to = self.entry(new)?;
            if folder.dir.symlink_metadata(&to).is_ok() {
                return refuse("exists already");
            }
            if to.starts_with(&from) {
                return refuse("is inside what is to be moved");
            }
            let old_name = from.file_name().map_or(0, |name| name.len());
            self.check_room(self.new_names(&to).saturating_sub(old_name))?;
            folder.create_parent(&to)?;
            folder.dir.rename(&from, &folder.dir, &to)?;
            Ok(format!("Renamed {} to {}.", old.display(), new.display()))
        })
    }

    /// What `path` names, which is not the root. A link at its end is not followed.
    fn entry(&self, path: &Path) -> io::Result<PathBuf> {
        match path.parent().zip(path.file_name()).filter(|_| path != Path::new(ROOT)) {
            Some((parent, name)) => Ok(self.files.folder.resolve(parent)?.join(name)),
            None => refuse(format!("only what is inside {ROOT} can be deleted or renamed")),
        }
    }

    fn admit(&self, change: &Change) -> io::Result<()> {
        let after = change.after().len() + self.new_names(change.path());
        self.check_room(after.saturating_sub(change.before().map_or(0, str::len)))
    }

    /// The bytes of the names in `real` that do not exist yet.
    fn new_names(&self, real: &Path) -> usize {
        let missing = real.ancestors().take_while(|path| !self.files.folder.dir.exists(path));
        missing.filter_map(Path::file_name).map(|name| name.len()).sum()
    }

    fn check_room(&self, more: usize) -> io::Result<()> {
        if more == 0 {
            return Ok(());
        }
        let (folder, limit) = (&self.files.folder, self.max_bytes);
        let size = |Entry { path, kind }| {
            let found = folder.dir.symlink_metadata(&path).map_err(|error| {
                io::Error::other(format!(
                    "cannot be written while the memory cannot be measured: {error}"
                ))
            })?;
            let name = path.file_name().map_or(0, |name| name.len() as u64);
            Ok(name + if kind.is_file() { found.len() } else { 0 })
        };
        let used = Walk::all(folder, Path::new(""))?.map(size).sum::<io::Result<u64>>()?;
        if used + more as u64 > limit {
            return refuse(format!(
                "needs {more} more bytes, and the memory holds {used} of at most {limit}; shorten \
                 or delete notes first"
            ));
        }
        Ok(())
    }
}
