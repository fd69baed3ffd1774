//! What is wrong with a body, and where.

use std::fmt::Display;

use crate::json::Object;

/// A path, a colon and the reason.
pub(super) type Checked<T = ()> = Result<T, String>;

pub(super) fn require(holds: bool, path: impl Display, why: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(format!("{path}: {why}")) }
}

pub(super) fn object<'a>(json: &'a str, path: &str) -> Checked<Object<'a>> {
    Object::parse(json).map_err(|_| format!("{path}: it must be an object"))
}

/// The text of a member that has to be there.
pub(super) fn text(object: &Object<'_>, key: &str, path: &str) -> Checked<String> {
    object.string(key).ok_or_else(|| format!("{path}.{key}: it must be a string"))
}

/// The items of a member that may be left out.
pub(super) fn list<'a>(object: &Object<'a>, key: &str, path: &str) -> Checked<Vec<&'a str>> {
    require(object.raw(key).is_none_or(|json| json.starts_with('[')), path, "it must be a list")?;
    Ok(object.array(key))
}

pub(super) fn only(object: &Object<'_>, known: &[&str], path: &str) -> Checked {
    match object.members().find(|(key, _)| !known.contains(key)) {
        Some((key, _)) => Err(format!("{path}.{key}: the API takes no such member here")),
        None => Ok(()),
    }
}

pub(super) fn is_identifier(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}
