//! The commands that the editor and the memory share.

use std::io;
use std::path::Path;

use indelible::Call;

use super::change::{Change, Edit};
use super::folder::{Folder, about, refuse};
use super::reads::{Reads, Seen};
use super::view;
use super::walk::Walk;

const CHANGED: &str = "has changed since you read it; view it again";

#[derive(Debug)]
pub struct Workspace {
    pub folder: Folder,
    reads: Reads,
}

impl Workspace {
    pub fn new(folder: Folder) -> Self {
        Self { folder, reads: Reads::default() }
    }

    pub fn remember_in(self, notes: &Path) -> io::Result<Self> {
        Ok(Self { reads: about(notes, || Reads::in_folder(notes))?, ..self })
    }

    pub fn view(&self, path: &Path, range: Option<[i64; 2]>, call: &Call) -> io::Result<String> {
        about(path, || {
            let real = self.folder.resolve(path)?;
            if self.folder.is_folder(&real) {
                return Ok(view::listing(Walk::unignored(&self.folder, &real)?, &real, path));
            }
            let text = self.folder.read(&real)?;
            let (page, shown) = view::numbered(&text.plain(), range)?;
            let file = self.folder.name().join(real);
            let known =
                if let Seen::Lines(n) = self.reads.seen(call, &file, &text)? { n } else { 0 };
            let known = if shown.start - 1 <= known { known.max(shown.end - 1) } else { known };
            self.reads.record(call, &file, &text, known).map(|()| page)
        })
    }

    pub fn preview(&self, path: &Path, edit: Edit<'_>) -> io::Result<Change> {
        about(path, || {
            let real = self.folder.resolve(path)?;
            // Git runs its hooks and parts of its settings, without anyone's approval.
            let given = path.strip_prefix(self.folder.name()).unwrap_or(path);
            if given.iter().chain(&real).any(|name| name.eq_ignore_ascii_case(".git")) {
                return refuse("belongs to git, and cannot be changed");
            }
            if path.to_string_lossy().ends_with('/') {
                return refuse("names a folder; those come with the files in them");
            }
            let before = self.folder.read_any(&real)?;
            let change = Change::new(real, before, edit)?;
            self.folder.check_write(&change.path, &change.after).map(|()| change)
        })
    }

    /// Fails if `real` is a text file that has changed since the model read it.
    pub fn check_unchanged(&self, real: &Path, call: &Call) -> io::Result<()> {
        let Ok(text) = self.folder.read(real) else { return Ok(()) };
        match self.reads.seen(call, &self.folder.name().join(real), &text)? {
            Seen::Older => refuse(CHANGED),
            Seen::Nothing | Seen::Lines(_) => Ok(()),
        }
    }

    /// `admit` has the last word on the change.
    pub fn edit(
        &self,
        path: &Path,
        edit: Edit<'_>,
        call: &Call,
        admit: impl FnOnce(&Change) -> io::Result<()>,
    ) -> io::Result<String> {
        let _lock = self.folder.lock(call)?;
        let change = self.preview(path, edit)?;
        about(path, || {
            let file = self.folder.name().join(&change.path);
            let (seen, lines) = match &change.before {
                Some(text) => (self.reads.seen(call, &file, text)?, text.plain().lines().count()),
                None => (Seen::Lines(0), 0),
            };
            match (seen, edit) {
                (Seen::Older, _) => return refuse(CHANGED),
                (Seen::Lines(known), Edit::Create(_)) if known < lines => {
                    let next = known + 1;
                    return refuse(format!(
                        "has lines that you have not read; view it from line {next}"
                    ));
                }
                // What a replacement removes is in its own arguments, so it destroys nothing unseen.
                (Seen::Lines(_), _) | (Seen::Nothing, Edit::Replace { .. }) => admit(&change)?,
                (Seen::Nothing, _) => return refuse("exists; view it before you change it"),
            }
            if change.before.as_ref() == Some(&change.after) {
                return Ok(format!("{} is as it was. It keeps its line endings.", path.display()));
            }
            if call.is_cancelled() {
                return refuse("was not changed, because the call was cancelled");
            }
            self.folder.write(&change.path, &change.after)?;
            if let Seen::Lines(known) = seen {
                // The edit is made either way. Without the record, the model views the file again.
                let known = if known < lines { 0 } else { usize::MAX };
                _ = self.reads.record(call, &file, &change.after, known);
            }
            let verb = if change.before.is_some() { "Changed" } else { "Created" };
            Ok(format!("{verb} {}.", path.display()))
        })
    }
}
