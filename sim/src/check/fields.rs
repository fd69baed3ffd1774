//! Checks of names and fields that many rules share.

use crate::json::Json;
use crate::rejection::{Checked, EXTRA, Rejection};

/// Refuses any field of `object` that is not listed. `path` is put ahead of the field's name.
pub(crate) fn only(object: &Json, known: &[&str], path: impl FnOnce() -> String) -> Checked {
    match object.fields().iter().find(|(key, _)| !known.contains(&&**key)) {
        Some((key, _)) => Err(Rejection::invalid(format!("{}.{key}: {EXTRA}", path()))),
        None => Ok(()),
    }
}

/// Whether `name` is 1 to `max` letters, digits, underscores, hyphens and `extra` characters.
pub(super) fn is_identifier(name: &str, max: usize, extra: &[u8]) -> bool {
    let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-');
    (1..=max).contains(&name.len()) && name.bytes().all(|b| allowed(b) || extra.contains(&b))
}
