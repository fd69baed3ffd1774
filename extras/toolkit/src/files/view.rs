//! Files and folders as the model sees them, in results of a bounded size.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::path::Path;

use super::folder::refuse;
use super::walk::Walk;

const MAX_PAGE_BYTES: usize = 64 * 1024;
const MAX_LINE_BYTES: usize = 8 * 1024;
const LISTED_LEVELS: usize = 2;

/// Lines, as many as one result holds.
#[derive(Default)]
pub struct Page {
    lines: Vec<String>,
    /// Of all that were pushed, also those without room.
    bytes: usize,
}

impl Page {
    /// Whether there was room for the line.
    pub fn push(&mut self, line: String) -> bool {
        self.bytes += line.len() + 1;
        if !self.is_full() {
            self.lines.push(line);
        }
        !self.is_full()
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_PAGE_BYTES
    }

    /// `more` says how to see what had no room.
    pub fn finish(mut self, empty: &str, more: &str) -> String {
        if self.is_full() {
            self.lines.push(format!("[There is more. {more}]"));
        }
        if self.lines.is_empty() { empty.to_owned() } else { self.lines.join("\n") }
    }
}

impl FromIterator<String> for Page {
    fn from_iter<I: IntoIterator<Item = String>>(lines: I) -> Self {
        let mut page = Self::default();
        _ = lines.into_iter().all(|line| page.push(line));
        page
    }
}

/// The page, and the numbers of the lines on it.
pub fn numbered(text: &str, range: Option<[i64; 2]>) -> io::Result<(String, Range<usize>)> {
    let count = text.lines().count();
    let (first, last) = match range.unwrap_or([1, -1]).map(|it| (it, usize::try_from(it))) {
        [(_, Ok(first @ 1..)), (-1, _)] if first <= count.max(1) => (first, count),
        [(_, Ok(first @ 1..)), (_, Ok(last))] if first <= count.max(1).min(last) => (first, last),
        _ => {
            return refuse(format!(
                "has {count} lines; `view_range` is a first line from 1, and a last line or -1"
            ));
        }
    };
    let lines = text.lines().zip(1_usize..).take(last).skip(first - 1);
    let page: Page =
        lines.map(|(line, n)| format!("{n:6}\t{}", shortened(line, MAX_LINE_BYTES))).collect();
    let next = first + page.lines.len();
    let more = format!("The file has {count} lines; a `view_range` can go on from line {next}.");
    Ok((page.finish("The file is empty.", &more), first..next))
}

/// Each entry is shown below `shown`, which is how the model has named the folder.
pub fn listing(walk: Walk<'_>, real: &Path, shown: &Path) -> String {
    let shown = shown.strip_prefix(".").unwrap_or(shown);
    let names = walk.levels(LISTED_LEVELS).map(|entry| {
        let path = shown.join(entry.path.strip_prefix(real).unwrap_or(&entry.path));
        format!("{}{}", path.display(), if entry.kind.is_dir() { "/" } else { "" })
    });
    names.collect::<Page>().finish("The folder is empty.", "View one of its folders.")
}

pub fn shortened(line: &str, limit: usize) -> Cow<'_, str> {
    let (kept, rest) = line.split_at(line.floor_char_boundary(limit));
    match rest.len() {
        0 => kept.into(),
        more => format!("{kept} [{more} more bytes in this line]").into(),
    }
}
