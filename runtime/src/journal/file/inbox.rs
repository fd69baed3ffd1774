//! A session's inbox: a folder beside its journal, with a file for each letter.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::disk::{create_folder, if_found, private, remove, sync_folder};
use super::name;
use crate::journal::store::Letters;

fn folder(journal: &Path) -> PathBuf {
    name::beside(journal, "inbox")
}

/// The letter appears whole or not at all.
pub(super) fn post(journal: &Path, letter: &[u8]) -> io::Result<()> {
    // The time keeps a number from coming back once its letter is erased, and chance parts senders.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let last = numbers(journal)?.last().map_or(0, |last| (last >> 20) + 1);
    let number = u64::try_from(now).unwrap_or(0).max(last) << 20 | fastrand::u64(..1 << 20);
    let path = folder(journal).join(number.to_string());
    let draft = path.with_extension("draft");
    create_folder(&path)?;
    let mut file = private().create_new(true).open(&draft)?;
    let written = file.write_all(letter).and_then(|()| file.sync_data());
    written.and_then(|()| fs::rename(&draft, &path)).inspect_err(|_| _ = remove(&draft))?;
    sync_folder(&path)
}

/// The numbers of the letters, in order.
pub(super) fn numbers(journal: &Path) -> io::Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in if_found(folder(journal).read_dir())?.into_iter().flatten() {
        numbers.extend(entry?.file_name().to_str().and_then(|name| name.parse::<u64>().ok()));
    }
    numbers.sort_unstable();
    Ok(numbers)
}

pub(super) fn letters(journal: &Path) -> io::Result<Letters> {
    let mut letters = Vec::new();
    for number in numbers(journal)? {
        let letter = if_found(fs::read(folder(journal).join(number.to_string())))?;
        letters.extend(letter.map(|letter| (number, letter)));
    }
    Ok(letters)
}

pub(super) fn erase(journal: &Path, numbers: &[u64]) -> io::Result<()> {
    numbers.iter().try_for_each(|it| remove(&folder(journal).join(it.to_string())).map(drop))
}

pub(super) fn clear(journal: &Path) -> io::Result<()> {
    if_found(fs::remove_dir_all(folder(journal))).map(drop)
}
