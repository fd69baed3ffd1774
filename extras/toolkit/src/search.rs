//! Finding files by their names and by their text.

use std::io;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::Searcher;
use grep_searcher::sinks::UTF8;
use indelible::Call;

use crate::files::{Folder, Page, Walk, about, refuse, shortened};

const MAX_PATTERN_BYTES: usize = 4096;
const MAX_MATCH_BYTES: usize = 400;
const IGNORED: &str = "What git ignores is searched only if it is the `path`.";
const NARROW: &str = "Narrow the pattern or the path.";

struct Names {
    set: GlobSet,
    is_negated: bool,
}

pub fn glob(folder: &Folder, pattern: &str, path: &Path, call: &Call) -> io::Result<String> {
    let names = names(folder, pattern)?;
    let start = about(path, || folder.resolve(path))?;
    let found = about(path, || files(folder, &start, &names, call))?;
    let page: Page = found.map(|file| file.display().to_string()).collect();
    whole(page.finish(&format!("No file matches. {IGNORED}"), NARROW), call)
}

pub fn grep(
    folder: &Folder,
    pattern: &str,
    path: &Path,
    glob: Option<&str>,
    call: &Call,
) -> io::Result<String> {
    let mut builder = RegexMatcherBuilder::new();
    let matcher = builder.multi_line(true).line_terminator(Some(b'\n')).build(short(pattern)?);
    let matcher = matcher.map_err(io::Error::other)?;
    let names = names(folder, glob.unwrap_or("*"))?;
    let start = about(path, || folder.resolve(path))?;

    let (mut page, mut searcher) = (Page::default(), Searcher::new());
    let mut search = |file: &Path| -> io::Result<bool> {
        let sink = UTF8(|number, line: &str| {
            let line = shortened(line.trim_end_matches('\n'), MAX_MATCH_BYTES);
            Ok(page.push(format!("{}:{number}:{line}", file.display())))
        });
        searcher.search_slice(&matcher, folder.read(file)?.plain().as_bytes(), sink)?;
        Ok(page.is_full())
    };
    let mut skipped = Vec::new();
    if folder.is_folder(&start) {
        for file in about(path, || files(folder, &start, &names, call))? {
            match about(&file, || search(&file)) {
                Ok(true) => break,
                Ok(false) => {}
                Err(error) => skipped.push(error),
            }
        }
    } else {
        about(path, || search(&start))?;
    }
    let note = skipped.first().map(|first| {
        format!("\n[Files that were not searched: {}. The first is {first}.]", skipped.len())
    });
    whole(
        page.finish(&format!("No line matches. {IGNORED}"), NARROW) + &note.unwrap_or_default(),
        call,
    )
}

/// The files below `start` whose path, from there or from the root, is one of `names`.
fn files(
    folder: &Folder,
    start: &Path,
    Names { set, is_negated }: &Names,
    call: &Call,
) -> io::Result<impl Iterator<Item = PathBuf>> {
    let entries = Walk::unignored(folder, start)?.take_while(|_| !call.is_cancelled());
    Ok(entries.filter(|entry| entry.kind.is_file()).map(|entry| entry.path).filter(move |file| {
        let is_named =
            set.is_match(file) || file.strip_prefix(start).is_ok_and(|it| set.is_match(it));
        is_named != *is_negated
    }))
}

/// As in `.gitignore`, a pattern without a slash holds at any depth.
fn names(folder: &Folder, pattern: &str) -> io::Result<Names> {
    let (pattern, is_negated) = pattern.strip_prefix('!').map_or((pattern, false), |it| (it, true));
    let root = format!("{}/", folder.name().display());
    let anchored = match short(pattern)?.strip_prefix(&root).or(pattern.strip_prefix("./")) {
        Some(rest) => rest.to_owned(),
        None if pattern.contains('/') => pattern.to_owned(),
        None => format!("**/{pattern}"),
    };
    let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
    let set = glob.and_then(|glob| GlobSet::new([glob])).map_err(io::Error::other)?;
    Ok(Names { set, is_negated })
}

fn short(pattern: &str) -> io::Result<&str> {
    match pattern.len() {
        ..=MAX_PATTERN_BYTES => Ok(pattern),
        _ => refuse(format!("The pattern has more than {MAX_PATTERN_BYTES} bytes.")),
    }
}

/// A search that was stopped must not pass for one that found no more.
fn whole(result: String, call: &Call) -> io::Result<String> {
    if call.is_cancelled() { refuse("The search was stopped.") } else { Ok(result) }
}
