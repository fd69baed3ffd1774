//! The rules that a request must meet by itself, with the API's own error texts.

mod content;
mod context;
mod markers;
mod pairing;
mod parameters;
mod schema;
mod system;
mod tools;

use super::call::Call;
use super::json::Json;
use super::rejection::{Checked, EXTRA, Rejection};

pub(crate) fn all(call: &Call) -> Checked {
    parameters::fields(call)?;
    parameters::check(call)?;
    tools::check(call)?;
    content::check(call)?;
    system::check(call)?;
    context::check(call)?;
    pairing::check(call)?;
    markers::check(call)
}

/// What a fallback model must accept too. It brings its own thinking, effort and speed.
pub(crate) fn for_fallback(call: &Call) -> Checked {
    system::check(call)?;
    context::check(call)
}

/// Refuses any field of `object` that is not listed. `path` is put ahead of the field's name.
pub(crate) fn only(object: &Json, known: &[&str], path: impl FnOnce() -> String) -> Checked {
    match object.fields().iter().find(|(key, _)| !known.contains(&&**key)) {
        Some((key, _)) => Err(Rejection::invalid(format!("{}.{key}: {EXTRA}", path()))),
        None => Ok(()),
    }
}

/// Whether `name` is 1 to `max` letters, digits, underscores, hyphens and `extra` characters.
fn is_identifier(name: &str, max: usize, extra: &[u8]) -> bool {
    let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-');
    (1..=max).contains(&name.len()) && name.bytes().all(|b| allowed(b) || extra.contains(&b))
}
