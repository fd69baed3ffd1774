//! All that is below a folder, in the order of its names. Links are listed and never followed.
//!
//! The rules of `.gitignore` are the crate `ignore`'s. Its walker is not used, because it opens such a
//! file wherever a link leads, and reads it without a limit.

use std::path::{Path, PathBuf};
use std::{io, vec};

use cap_std::fs::FileType;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::folder::Folder;
use super::text::Text;

pub struct Entry {
    /// Relative to the folder.
    pub path: PathBuf,
    pub kind: FileType,
}

pub struct Walk<'a> {
    folder: &'a Folder,
    /// What is left of each folder on the way down.
    open: Vec<vec::IntoIter<Entry>>,
    /// The rules of each folder on the way from the root, if git's rules count.
    rules: Option<Vec<Gitignore>>,
    levels: usize,
}

impl<'a> Walk<'a> {
    pub fn all(folder: &'a Folder, start: &Path) -> io::Result<Self> {
        Self::new(folder, start, None)
    }

    /// Leaves out `.git` and what git ignores. Whoever names a folder as `start` wants to see into it,
    /// so rules that would leave nothing of it do not count.
    pub fn unignored(folder: &'a Folder, start: &Path) -> io::Result<Self> {
        let mut above: Vec<_> = start.ancestors().skip(1).map(|it| rules(folder, it)).collect();
        above.reverse();
        let walk = Self::new(folder, start, Some(above))?;
        let shows_any =
            walk.open.iter().flat_map(|it| it.as_slice()).any(|it| !walk.is_ignored(it));
        let is_root = start.as_os_str().is_empty();
        Ok(if shows_any || is_root { walk } else { Self { rules: None, ..walk } })
    }

    pub fn levels(self, levels: usize) -> Self {
        Self { levels, ..self }
    }

    fn new(folder: &'a Folder, start: &Path, rules: Option<Vec<Gitignore>>) -> io::Result<Self> {
        let mut walk = Self { folder, open: Vec::new(), rules, levels: usize::MAX };
        walk.enter(start).map(|()| walk)
    }

    fn enter(&mut self, path: &Path) -> io::Result<()> {
        let found = self.folder.dir.read_dir(Path::new(".").join(path))?.filter_map(|entry| {
            let entry = entry.ok()?;
            Some(Entry { path: path.join(entry.file_name()), kind: entry.file_type().ok()? })
        });
        let mut entries: Vec<_> = found.collect();
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        self.open.push(entries.into_iter());
        if let Some(all) = &mut self.rules {
            all.push(rules(self.folder, path));
        }
        Ok(())
    }

    fn is_ignored(&self, Entry { path, kind }: &Entry) -> bool {
        self.rules.as_ref().is_some_and(|all| {
            let mut verdicts = all.iter().rev().map(|rules| rules.matched(path, kind.is_dir()));
            let nearest = verdicts.find(|verdict| !verdict.is_none());
            path.ends_with(".git") || nearest.is_some_and(|verdict| verdict.is_ignore())
        })
    }
}

impl Iterator for Walk<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        loop {
            match self.open.last_mut()?.next() {
                None => _ = (self.open.pop(), self.rules.as_mut().map(Vec::pop)),
                Some(entry) if self.is_ignored(&entry) => {}
                Some(entry) => {
                    if entry.kind.is_dir() && self.open.len() < self.levels {
                        // A folder that cannot be read is still listed.
                        _ = self.enter(&entry.path);
                    }
                    return Some(entry);
                }
            }
        }
    }
}

/// As in git, a rule or a file that cannot be read has no effect.
fn rules(folder: &Folder, path: &Path) -> Gitignore {
    let mut builder = GitignoreBuilder::new(path);
    for name in [".git/info/exclude", ".gitignore"] {
        let bytes = folder.bytes(&path.join(name)).ok().flatten().unwrap_or_default();
        for line in Text::new(String::from_utf8_lossy(&bytes).into_owned()).plain().lines() {
            _ = builder.add_line(None, line);
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
