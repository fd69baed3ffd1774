//! JSON as text. Values are looked into and spliced, never rebuilt, so that key order and the
//! spelling of numbers survive whichever features of `serde_json` a build has on.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// What [`mend`] puts in place of an unpaired surrogate.
pub(crate) const REPLACEMENT: &str = "\\ufffd";

/// The members of an object, in order and unparsed. Getters are lenient: a member that is absent,
/// null or of another type is `None`, because the API may add to any shape.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// Like [`Self::parse`], but anything else reads as an empty object.
    pub fn of(json: &'a str) -> Self {
        Self::parse(json).unwrap_or_default()
    }

    /// Keys without their quotes, and values as JSON text.
    pub fn members(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().copied()
    }

    pub fn raw(&self, key: &str) -> Option<&'a str> {
        self.members().find(|(name, _)| *name == key).map(|(_, v)| v).filter(|v| *v != "null")
    }

    /// What stands between a string's quotes, escapes and all.
    pub fn escaped(&self, key: &str) -> Option<&'a str> {
        between_quotes(self.raw(key)?)
    }

    /// The `type` member, or the empty string.
    pub fn kind(&self) -> &'a str {
        self.escaped("type").unwrap_or_default()
    }

    pub fn string(&self, key: &str) -> Option<String> {
        self.escaped(key).map(unescape)
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.raw(key)?.parse().ok()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.raw(key) == Some("true")
    }

    pub fn object(&self, key: &str) -> Self {
        self.raw(key).map(Self::of).unwrap_or_default()
    }

    pub fn array(&self, key: &str) -> Vec<&'a str> {
        self.raw(key).map(items).unwrap_or_default()
    }

    pub fn objects(&self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.array(key).into_iter().map(Self::of)
    }

    pub fn to_json(&self) -> String {
        let size: usize = self.members().map(|(key, json)| key.len() + json.len() + 4).sum();
        let writer = Writer(String::with_capacity(size + 2));
        self.members().fold(writer, |writer, (key, json)| writer.raw(key, json)).finish()
    }

    /// Replaces a member where it stands, or adds it at the end.
    pub fn set(&mut self, key: &'a str, json: &'a str) {
        match self.0.iter_mut().find(|(name, _)| *name == key) {
            Some((_, value)) => *value = json,
            None => self.0.push((key, json)),
        }
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
                let mut members = Vec::with_capacity(8);
                while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                    members.push((between_quotes(key.get()).unwrap_or_default(), value.get()));
                }
                Ok(Object(members))
            }
        }

        deserializer.deserialize_map(Members)
    }
}

/// The `type` of the object `json`. The API puts it first, which saves parsing the rest.
pub(crate) fn kind(json: &str) -> &str {
    let first = json.strip_prefix(r#"{"type":""#).and_then(|rest| rest.split_once('"'));
    first.map_or_else(|| Object::of(json).kind(), |(kind, _)| kind)
}

/// The items of an array, or none of anything else.
pub(crate) fn items(json: &str) -> Vec<&str> {
    let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
    items.into_iter().map(RawValue::get).collect()
}

/// Cuts valid JSON into its strings, its numbers and words, and each other character.
pub(crate) fn tokens(mut json: &str) -> impl Iterator<Item = &str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '+' | '.');
    std::iter::from_fn(move || {
        let mut is_escaped = true;
        let ends_string = |byte: u8| {
            let is_end = byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            is_end
        };
        let length = match json.chars().next()? {
            '"' => json.bytes().position(ends_string).map(|at| at + 1),
            first if is_word(first) => json.find(|c| !is_word(c)),
            other => Some(other.len_utf8()),
        };
        let token;
        (token, json) = json.split_at(length.unwrap_or(json.len()));
        Some(token)
    })
}

/// Writes the members of an object, one at a time.
#[derive(Debug, Default)]
pub(crate) struct Writer(String);

impl Writer {
    /// Starts with a `type` member.
    pub fn typed(kind: &str) -> Self {
        Self::default().text("type", kind)
    }

    pub fn raw(mut self, key: &str, json: impl AsRef<str>) -> Self {
        let json = json.as_ref();
        self.0.reserve((key.len() + json.len() + 5).max(64));
        self.0.extend([",\"", key, "\":", json]);
        self
    }

    pub fn text(self, key: &str, text: &str) -> Self {
        self.raw(key, quote(text))
    }

    pub fn maybe(self, key: &str, json: Option<impl AsRef<str>>) -> Self {
        match json {
            Some(json) => self.raw(key, json),
            None => self,
        }
    }

    /// A number or a boolean, if there is one.
    pub fn value(self, key: &str, value: Option<impl ToString>) -> Self {
        self.maybe(key, value.map(|value| value.to_string()))
    }

    /// The members alone, each behind a comma, to continue an object that is already open.
    pub fn members(self) -> String {
        self.0
    }

    pub fn finish(mut self) -> String {
        self.0.replace_range(..self.0.len().min(1), "{");
        self.0.push('}');
        self.0
    }

    /// Ends with an array, whose items are copied only once.
    pub fn finish_with(self, key: &str, items: &[impl AsRef<str>]) -> String {
        let opening = self.raw(key, "[").finish();
        list(opening.strip_suffix('}').unwrap_or_default(), items, "]}")
    }

    /// Like [`Self::finish`], but `None` without any member.
    pub fn finish_any(self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.finish())
    }
}

pub(crate) fn quote(text: &str) -> String {
    json_escape_simd::escape(text)
}

/// The length of [`quote`]'s result, without making it.
pub(crate) fn quoted_len(text: &str) -> usize {
    let escapes = text.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 1,
        ..0x20 => 5,
        _ => 0,
    });
    text.len() + 2 + escapes.sum::<usize>()
}

/// An array of values that are JSON text already.
pub(crate) fn array(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    list("[", items, "]")
}

/// `items` with commas between them, copied once.
pub(crate) fn list(
    open: &str,
    items: impl IntoIterator<Item = impl AsRef<str>>,
    close: &str,
) -> String {
    let items = Vec::from_iter(items);
    let size: usize = items.iter().map(|item| item.as_ref().len() + 1).sum();
    let mut json = String::with_capacity(open.len() + size + close.len());
    json.push_str(open);
    for (index, item) in items.iter().enumerate() {
        json.extend([if index == 0 { "" } else { "," }, item.as_ref()]);
    }
    json + close
}

/// `object`, which has a member already, with one more at its end.
pub(crate) fn extend(object: &str, key: &str, json: &str) -> String {
    format!("{},\"{key}\":{json}}}", object.strip_suffix('}').unwrap_or(object))
}

pub(crate) fn between_quotes(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"')
}

/// The text that the inside of a valid JSON string stands for.
pub(crate) fn unescape(escaped: &str) -> String {
    if !escaped.contains('\\') {
        return escaped.to_owned();
    }
    serde_json::from_str(&format!("\"{}\"", mend(escaped))).unwrap_or_default()
}

/// Makes valid JSON fit to send and to store: an unpaired surrogate escape, which the API
/// rejects, becomes U+FFFD, and line breaks between tokens become spaces.
pub(crate) fn mend(json: &str) -> Cow<'_, str> {
    let mut mended = Cow::Borrowed(json);
    let mut next = 0;
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = match (code_unit(json, at), code_unit(json, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at + 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.to_mut().replace_range(at..at + 6, REPLACEMENT);
                at + 6
            }
            _ => at + 2,
        };
    }
    if json.contains('\n') || json.contains('\r') {
        mended = Cow::Owned(mended.replace(['\n', '\r'], " "));
    }
    mended
}

/// The inside of a string, without a final escape whose other half may be yet to come.
pub(crate) fn without_open_surrogate(escaped: &str) -> &str {
    let at = escaped.len().saturating_sub(6);
    let Some(ahead) = escaped.get(..at) else { return escaped };
    let is_escape = (ahead.len() - ahead.trim_end_matches('\\').len()).is_multiple_of(2);
    if is_escape && matches!(code_unit(escaped, at), Some(0xD800..=0xDBFF)) {
        ahead
    } else {
        escaped
    }
}

/// The value of the `\uXXXX` escape at `at`, if there is one.
fn code_unit(json: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::{quote, quoted_len};

    #[test]
    fn the_length_of_quoted_text_is_known_without_quoting_it() {
        for text in ('\0'..='\u{ff}').chain(['\u{2028}', '🦀']).map(|it| format!("a{it}{it}")) {
            assert_eq!(quoted_len(&text), quote(&text).len(), "{text:?}");
        }
    }
}
