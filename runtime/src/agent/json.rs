//! Just enough of a JSON reader to check a constant while the user's crate compiles.

use crate::model::same;

/// Well below the depth at which the compiler stops evaluating a constant.
const MAX_DEPTH: u32 = 32;

/// `?` for constants.
macro_rules! some {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return None,
        }
    };
}

/// Whether `text` is exactly one JSON object.
pub(crate) const fn is_object(text: &str) -> bool {
    let text = text.trim_ascii();
    matches!(text.as_bytes(), [b'{', ..]) && matches!(value(text.as_bytes(), 0), Some([]))
}

/// The text of the top-level field `name` of an object, whose keys are compared as written.
pub(crate) const fn field<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = Fields::of(object);
    while let Some((key, value)) = fields.next() {
        if same(key, name) {
            return Some(value);
        }
    }
    None
}

/// A top-level field that is a string, as written between its quotes.
pub(crate) const fn string_field<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    match some!(field(object, name)).as_bytes() {
        [b'"', text @ .., b'"'] => utf8(text),
        _ => None,
    }
}

/// The top-level fields of a valid object, as written.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    pub const fn of(object: &'a str) -> Self {
        Self(object.as_bytes())
    }

    pub const fn next(&mut self) -> Option<(&'a str, &'a str)> {
        let [b'{' | b',', rest @ ..] = self.0.trim_ascii_start() else { return None };
        let (key, start) = some!(key(rest));
        self.0 = some!(value(start, 1));
        Some((some!(utf8(key)), some!(utf8(before(start, self.0).trim_ascii()))))
    }
}

// Each function below skips one production, and returns the bytes behind it.

const fn value(bytes: &[u8], depth: u32) -> Option<&[u8]> {
    match bytes.trim_ascii_start() {
        [b'{', rest @ ..] if depth < MAX_DEPTH => members(rest, b'}', depth),
        [b'[', rest @ ..] if depth < MAX_DEPTH => members(rest, b']', depth),
        [b'"', rest @ ..] => string(rest),
        [b't', b'r', b'u', b'e', rest @ ..]
        | [b'f', b'a', b'l', b's', b'e', rest @ ..]
        | [b'n', b'u', b'l', b'l', rest @ ..] => Some(rest),
        [b'-', rest @ ..] | rest => number(rest),
    }
}

const fn members(mut bytes: &[u8], close: u8, depth: u32) -> Option<&[u8]> {
    if let [first, rest @ ..] = bytes.trim_ascii_start()
        && *first == close
    {
        return Some(rest);
    }
    loop {
        if close == b'}' {
            bytes = some!(key(bytes)).1;
        }
        match some!(value(bytes, depth + 1)).trim_ascii_start() {
            [b',', rest @ ..] => bytes = rest,
            [last, rest @ ..] if *last == close => return Some(rest),
            _ => return None,
        }
    }
}

/// Also returns the key without its quotes.
const fn key(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let [b'"', start @ ..] = bytes.trim_ascii_start() else { return None };
    let rest = some!(string(start));
    match (before(start, rest), rest.trim_ascii_start()) {
        ([key @ .., _], [b':', rest @ ..]) => Some((key, rest)),
        _ => None,
    }
}

const fn string(mut bytes: &[u8]) -> Option<&[u8]> {
    loop {
        bytes = match bytes {
            [b'"', rest @ ..] => return Some(rest),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => rest,
            [b'\\', b'u', a, b, c, d, rest @ ..]
                if a.is_ascii_hexdigit()
                    && b.is_ascii_hexdigit()
                    && c.is_ascii_hexdigit()
                    && d.is_ascii_hexdigit() =>
            {
                rest
            }
            [] | [b'\\' | ..b' ', ..] => return None,
            [_, rest @ ..] => rest,
        };
    }
}

const fn number(bytes: &[u8]) -> Option<&[u8]> {
    let mut bytes = match bytes {
        [b'0', rest @ ..] => rest,
        _ => some!(digits(bytes)),
    };
    if let [b'.', rest @ ..] = bytes {
        bytes = some!(digits(rest));
    }
    match bytes {
        [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..] => digits(rest),
        _ => Some(bytes),
    }
}

const fn digits(bytes: &[u8]) -> Option<&[u8]> {
    let mut rest = bytes;
    while let [b'0'..=b'9', tail @ ..] = rest {
        rest = tail;
    }
    if rest.len() < bytes.len() { Some(rest) } else { None }
}

/// The part of `whole` ahead of its tail `rest`.
const fn before<'a>(whole: &'a [u8], rest: &[u8]) -> &'a [u8] {
    whole.split_at(whole.len() - rest.len()).0
}

const fn utf8(bytes: &[u8]) -> Option<&str> {
    match str::from_utf8(bytes) {
        Ok(text) => Some(text),
        Err(_) => None,
    }
}
