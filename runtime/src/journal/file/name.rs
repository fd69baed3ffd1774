//! File names that are safe on every system, and distinct on those that ignore case.

use std::path::{Path, PathBuf};

use percent_encoding::{percent_decode_str, percent_encode_byte};

use crate::error::{Error, ErrorKind};
use crate::journal::store::check_id;

const EXTENSION: &str = ".jsonl";
const MAX_NAME_BYTES: usize = 255;

pub(super) fn of(id: &str) -> Result<String, Error> {
    check_id(id)?;
    // Windows keeps these names for devices, whatever their extension.
    let device = matches!(id, "con" | "prn" | "aux" | "nul")
        || id.len() == 4
            && matches!(id.trim_end_matches(|c: char| c.is_ascii_digit()), "com" | "lpt");
    let mut name = String::new();
    for byte in id.bytes() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' if !device => name.push(byte.into()),
            _ => name.push_str(percent_encode_byte(byte)),
        }
    }
    name.push_str(EXTENSION);
    if name.len() > MAX_NAME_BYTES {
        let message = format!("the id {id:?} is too long for a file name once it is encoded");
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    Ok(name)
}

/// The id whose file has this name.
pub(super) fn id(name: &str) -> Option<String> {
    let id = percent_decode_str(name.strip_suffix(EXTENSION)?).decode_utf8().ok()?;
    (of(&id).ok()? == name).then(|| id.into_owned())
}

/// The path of a file that goes with `journal`. An `extension` of up to five bytes always fits.
pub(super) fn beside(journal: &Path, extension: &str) -> PathBuf {
    match journal.as_os_str().as_encoded_bytes().ends_with(EXTENSION.as_bytes()) {
        true => journal.with_extension(extension),
        // The command line can name any file, whose neighbours are none of ours.
        false => journal.with_added_extension(extension),
    }
}

/// The paths that a repair can give its copy of `journal`.
pub(super) fn copies(journal: &Path) -> impl Iterator<Item = PathBuf> {
    (1..100).map(|number| beside(journal, &format!("bak{number}")))
}
