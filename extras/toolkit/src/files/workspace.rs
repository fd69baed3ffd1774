//! The commands that the editor and the memory share.

use std::io;
use std::path::Path;

use indelible::Call;

use super::change::{Change, Edit};
use super::folder::{Folder, about, refuse};
use super::reads::Reads;
use super::view;
use super::walk::Walk;

#[derive(Debug)]
pub struct Workspace {
    pub folder: Folder,
    pub reads: Reads,
}

impl Workspace {
    pub fn new(folder: Folder) -> Self {
        Self { folder, reads: Reads::default() }
    }

    pub fn view(&self, path: &Path, range: Option<[i64; 2]>, call: &Call) -> io::Result<String> {
        about(path, || {
            let real = self.folder.resolve(path)?;
            if self.folder.is_folder(&real) {
                return Ok(view::listing(Walk::unignored(&self.folder, &real)?, &real, path));
            }
            let text = self.folder.read(&real)?;
            let page = view::numbered(&text.plain(), range)?;
            self.reads.record(call, &self.folder.name().join(real), &text)?;
            Ok(page)
        })
    }

    pub fn preview(&self, path: &Path, edit: Edit<'_>) -> io::Result<Change> {
        about(path, || {
            let real = self.folder.resolve(path)?;
            let before = self.folder.read_any(&real)?;
            let change = Change::new(real, before, edit)?;
            self.folder.check_write(&change.path, &change.after).map(|()| change)
        })
    }

    /// `admit` has the last word on the change.
    pub fn edit(
        &self,
        path: &Path,
        edit: Edit<'_>,
        call: &Call,
        admit: impl FnOnce(&Change) -> io::Result<()>,
    ) -> io::Result<String> {
        let _lock = self.folder.lock();
        let change = self.preview(path, edit)?;
        about(path, || {
            let file = self.folder.name().join(&change.path);
            let is_current = match &change.before {
                Some(text) => self.reads.is_current(call, &file, text)?,
                None => Some(true),
            };
            match (is_current, edit) {
                (Some(false), _) => return refuse("has changed since you read it; view it again"),
                // What a replacement removes is in its own arguments, so it destroys nothing unseen.
                (Some(true), _) | (None, Edit::Replace { .. }) => admit(&change)?,
                (None, _) => return refuse("exists; view it before you change it"),
            }
            if call.is_cancelled() {
                return refuse("was not changed, because the call was cancelled");
            }
            self.folder.write(&change.path, &change.after)?;
            if is_current.is_some() {
                // The edit is made either way. Without the record, the model views the file again.
                _ = self.reads.record(call, &file, &change.after);
            }
            let verb = if change.before.is_some() { "Changed" } else { "Created" };
            Ok(format!("{verb} {}.", path.display()))
        })
    }
}
