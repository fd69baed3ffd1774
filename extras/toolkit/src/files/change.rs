//! What an edit makes of a file.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, io};

use similar::TextDiff;

use super::folder::{missing, refuse};
use super::text::{Text, plain};

/// After this long, a diff is still right but may be longer than it has to be.
const DIFF_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum Edit<'a> {
    Create(&'a str),
    Replace { old: &'a str, new: &'a str },
    Insert { after_line: usize, text: &'a str },
}

/// What a call of the [`Editor`](crate::Editor) would do to a file. It displays as a unified diff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub(super) path: PathBuf,
    pub(super) before: Option<Text>,
    pub(super) after: Text,
}

impl Change {
    pub(super) fn new(path: PathBuf, before: Option<Text>, edit: Edit<'_>) -> io::Result<Self> {
        let after = match (&before, edit) {
            (None, Edit::Create(text)) => Text::new(text.to_owned()),
            (None, _) => return Err(missing()),
            (Some(file), Edit::Create(text)) => file.splice(0..file.plain().len(), text),
            (Some(file), Edit::Replace { old, new }) => {
                file.splice(only_match(&file.plain(), &plain(old))?, new)
            }
            (Some(file), Edit::Insert { after_line, text }) => insert(file, after_line, text)?,
        };
        Ok(Self { path, before, after })
    }

    /// The file, relative to the editor's folder and with links followed.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its text now, or `None` if it is new.
    #[must_use]
    pub fn before(&self) -> Option<&str> {
        self.before.as_ref().map(Text::as_stored)
    }

    /// Its text afterwards.
    #[must_use]
    pub fn after(&self) -> &str {
        self.after.as_stored()
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (before, after) = (self.before.as_ref().map(Text::plain), self.after.plain());
        let path = self.path.to_string_lossy();
        writeln!(f, "--- {}\n+++ {path}", if before.is_some() { &path } else { "/dev/null" })?;
        let before = before.unwrap_or_default();
        TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after).unified_diff().fmt(f)
    }
}

fn only_match(text: &str, old: &str) -> io::Result<Range<usize>> {
    let line = |at: usize| text[..at].matches('\n').count() + 1;
    match text.find(old).zip(text.rfind(old)) {
        _ if old.is_empty() => refuse("`old_str` is empty; use `insert` or `create`"),
        None => refuse("does not hold `old_str`, which has to match exactly, with its white space"),
        Some((first, last)) if first == last => Ok(first..first + old.len()),
        Some((first, last)) => refuse(format!(
            "holds `old_str` more than once, first in line {} and last in line {}; give more of the \
             text around it",
            line(first),
            line(last),
        )),
    }
}

fn insert(file: &Text, after_line: usize, new: &str) -> io::Result<Text> {
    let text = file.plain();
    let count = text.lines().count();
    if after_line > count {
        return refuse(format!("has {count} lines, so `insert_line` can be 0 to {count}"));
    }
    let at = text.split_inclusive('\n').take(after_line).map(str::len).sum();
    let is_in_line = at > 0 && !text[..at].ends_with('\n');
    let lines = match new.ends_with('\n') {
        _ if is_in_line => format!("\n{new}"),
        true => new.to_owned(),
        false => format!("{new}\n"),
    };
    Ok(file.splice(at..at, &lines))
}
