//! Which files the arguments stand for.

use std::io;
use std::path::{Path, PathBuf};

use crate::fallible::Fallible;

const EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];

/// The arguments, with each folder replaced by its JSON files.
pub(super) fn expand(arguments: &[PathBuf]) -> Fallible<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in arguments {
        if path == Path::new("-") || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let found = within(path).map_err(|error| format!("{}: {error}", path.display()))?;
        if found.is_empty() {
            return Err(format!("{}: there is no .json, .jsonl or .ndjson file", path.display()));
        }
        files.extend(found);
    }
    Ok(files)
}

fn within(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
        let is_json = name.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.contains(&end));
        if is_json && !name.starts_with('.') && !path.is_dir() {
            files.push((natural(&name), path));
        }
    }
    files.sort();
    Ok(files.into_iter().map(|(_, path)| path).collect())
}

/// A key by which `2.json` sorts ahead of `10.json`: a number counts by its length first.
fn natural(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| {
        if run.iter().all(u8::is_ascii_digit) {
            let digits: Vec<u8> = run.iter().copied().skip_while(|digit| *digit == b'0').collect();
            (digits.len(), digits)
        } else {
            (usize::MAX, run.to_vec())
        }
    })
    .collect()
}
