//! JSON as the simulator reads it: borrowed, in the sender's key order, with each value's source.
//!
//! `serde_json::Value` would make key order and number spelling depend on the features of the
//! user's build, and the prompt cache is sensitive to the first.

use std::borrow::Cow;
use std::ops::Index;

pub(crate) const MAX_DEPTH: usize = 120;

/// A parsed value. Indexing never panics: what is not there is a value for which
/// [`is_present`](Self::is_present) is false.
pub(crate) struct Json<'a> {
    /// The text that this value was parsed from.
    pub raw: &'a str,
    pub value: Value<'a>,
}

pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    Number(f64),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

static MISSING: Json<'static> = Json { raw: "", value: Value::Null };

impl<'a> Json<'a> {
    /// Parses as the API does, which refuses an unpaired surrogate escape.
    pub(crate) fn parse(source: &'a str) -> Result<Self, String> {
        Parser { source, at: 0, repair: false }.document().map_err(in_words)
    }

    /// Parses what a model wrote, reading an unpaired surrogate escape as U+FFFD.
    pub fn parse_repairing(source: &'a str) -> Result<Self, String> {
        Self::parse_locating(source).map_err(in_words)
    }

    /// The same, with the offset and the cause of an error apart.
    pub fn parse_locating(source: &'a str) -> Result<Self, Located> {
        Parser { source, at: 0, repair: true }.document()
    }

    /// Whether the key was there, even with `null`.
    pub fn is_present(&self) -> bool {
        !self.raw.is_empty()
    }

    /// Whether the key was there with something other than `null`.
    pub fn is_set(&self) -> bool {
        !matches!(self.value, Value::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value, Value::Bool(true))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_object(&self) -> bool {
        matches!(self.value, Value::Object(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The string, or `""` for any other value.
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or("")
    }

    /// The value as a whole number that is not negative.
    pub fn count(&self) -> Option<u64> {
        match self.value {
            Value::Number(number) if number >= 0.0 && number.fract() == 0.0 => Some(number as u64),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Json<'a>] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn fields(&self) -> &[(Cow<'a, str>, Json<'a>)] {
        match &self.value {
            Value::Object(fields) => fields,
            _ => &[],
        }
    }

    /// The `type` field.
    pub fn kind(&self) -> &str {
        self["type"].text()
    }

    pub fn to_value(&self) -> serde_json::Value {
        match &self.value {
            Value::Text(text) => (**text).into(),
            Value::List(items) => items.iter().map(Json::to_value).collect(),
            Value::Object(fields) => fields.iter().map(|(k, v)| (&**k, v.to_value())).collect(),
            _ => serde_json::from_str(self.raw).unwrap_or_default(),
        }
    }

    /// A hash that ignores formatting, key order and the spelling of numbers.
    pub(crate) fn digest(&self) -> u64 {
        match &self.value {
            Value::Null => 1,
            Value::Bool(value) => 2 + u64::from(*value),
            Value::Number(number) => mix(4, number.to_bits()),
            Value::Text(text) => hash(text),
            Value::List(items) => items.iter().fold(5, |all, item| mix(all, item.digest())),
            Value::Object(fields) => fields
                .iter()
                .fold(6, |all, (key, value)| all.wrapping_add(mix(hash(key), value.digest()))),
        }
    }

    /// A hash of the order of all keys, which [`digest`](Self::digest) leaves out.
    pub(crate) fn key_order(&self) -> u64 {
        let items = self.items().iter().fold(0, |all, item| mix(all, item.key_order()));
        let fields = self.fields().iter();
        fields.fold(items, |all, (key, value)| mix(mix(all, hash(key)), value.key_order()))
    }

    /// Roughly the size in bytes, whatever the formatting and without cache markers.
    pub(crate) fn size(&self) -> usize {
        match &self.value {
            Value::Text(text) => text.len(),
            Value::List(items) => items.iter().map(Json::size).sum(),
            Value::Object(fields) => fields
                .iter()
                .filter(|(key, _)| key != "cache_control")
                .map(|(key, value)| key.len() + value.size())
                .sum(),
            _ => 4,
        }
    }
}

impl<'a> Index<&str> for Json<'a> {
    type Output = Json<'a>;

    fn index(&self, wanted: &str) -> &Json<'a> {
        let mut fields = self.fields();
        while let [rest @ .., (key, value)] = fields {
            if **key == *wanted {
                return value;
            }
            fields = rest;
        }
        &MISSING
    }
}

/// A JSON string literal.
pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Extends a rolling hash. It detects accidents and is the same in every process.
pub(crate) fn mix(state: u64, next: u64) -> u64 {
    let spread = (state ^ 0x9e37_79b9_7f4a_7c15).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let joined = (spread ^ (spread >> 29) ^ next).wrapping_mul(0x94d0_49bb_1331_11eb);
    joined ^ (joined >> 32)
}

pub(crate) fn hash(text: &str) -> u64 {
    let mut state = text.len() as u64;
    let mut bytes = text.as_bytes();
    while let [a, b, c, d, e, f, g, h, rest @ ..] = bytes {
        state = mix(state, u64::from_le_bytes([*a, *b, *c, *d, *e, *f, *g, *h]));
        bytes = rest;
    }
    let mut tail = 0;
    while let [byte, rest @ ..] = bytes {
        tail = tail << 8 | *byte as u64;
        bytes = rest;
    }
    mix(state, tail)
}

/// Tests run unoptimised, so the loops over bytes use slice patterns and not iterators.
struct Parser<'a> {
    source: &'a str,
    at: usize,
    repair: bool,
}

type Parsed<T> = Result<T, &'static str>;
type Located = (usize, &'static str);

fn in_words((at, why): Located) -> String {
    format!("{why}: (char {at})")
}

impl<'a> Parser<'a> {
    fn document(mut self) -> Result<Json<'a>, Located> {
        let parsed = self.value(0).and_then(|json| match self.peek() {
            None => Ok(json),
            Some(_) => Err("unexpected content after document"),
        });
        parsed.map_err(|why| (self.at, why))
    }

    fn rest(&self) -> &'a [u8] {
        self.source.as_bytes().split_at_checked(self.at).map_or(&[], |(_, rest)| rest)
    }

    fn since(&self, start: usize) -> &'a str {
        self.source.get(start..self.at).unwrap_or("")
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.rest() {
                [b' ' | b'\n' | b'\r' | b'\t', ..] => self.at += 1,
                [byte, ..] => return Some(*byte),
                [] => return None,
            }
        }
    }

    fn eat(&mut self, wanted: u8) -> bool {
        let found = matches!(self.peek(), Some(byte) if byte == wanted);
        self.at += found as usize;
        found
    }

    fn value(&mut self, depth: usize) -> Parsed<Json<'a>> {
        if depth > MAX_DEPTH {
            return Err("recursion limit exceeded");
        }
        let first = self.peek().ok_or("unexpected end of data")?;
        let start = self.at;
        let value = match first {
            b'"' => Value::Text(self.string()?),
            b'[' => Value::List(self.sequence(b']', |parser| parser.value(depth + 1))?),
            b'{' => Value::Object(self.sequence(b'}', |parser| {
                let key = parser.string()?;
                if !parser.eat(b':') {
                    return Err("expected ':'");
                }
                Ok((key, parser.value(depth + 1)?))
            })?),
            _ => self.scalar()?,
        };
        Ok(Json { raw: self.since(start), value })
    }

    fn sequence<T>(&mut self, close: u8, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(b',') {
                return Err("expected ',' or a closing bracket");
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn scalar(&mut self) -> Parsed<Value<'a>> {
        let start = self.at;
        while let [b'0'..=b'9' | b'a'..=b'z' | b'E' | b'+' | b'-' | b'.', ..] = self.rest() {
            self.at += 1;
        }
        match self.since(start) {
            "null" => Ok(Value::Null),
            "true" => Ok(Value::Bool(true)),
            "false" => Ok(Value::Bool(false)),
            word => serde_json::from_str::<serde::de::IgnoredAny>(word)
                .ok()
                .and_then(|_| word.parse().ok())
                .map(Value::Number)
                .ok_or("unexpected character"),
        }
    }

    fn string(&mut self) -> Parsed<Cow<'a, str>> {
        if !self.eat(b'"') {
            return Err("expected a string");
        }
        let mut unescaped = String::new();
        loop {
            let start = self.at;
            let mut rest = self.rest();
            while let [0x20 | 0x21 | 0x23..=0x5b | 0x5d.., tail @ ..] = rest {
                rest = tail;
            }
            self.at = self.source.len() - rest.len();
            let plain = self.since(start);
            self.at += 1;
            match rest {
                [b'"', ..] if unescaped.is_empty() => return Ok(Cow::Borrowed(plain)),
                [b'"', ..] => return Ok(Cow::Owned(unescaped + plain)),
                [b'\\', letter, ..] => {
                    unescaped.push_str(plain);
                    unescaped.push(self.escape(*letter)?);
                }
                _ => return Err("unterminated string or control character in string"),
            }
        }
    }

    fn escape(&mut self, letter: u8) -> Parsed<char> {
        self.at += 1;
        Ok(match letter {
            b'"' | b'\\' | b'/' => char::from(letter),
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'u' => return self.unicode(),
            _ => return Err("invalid escaped character in string"),
        })
    }

    fn unicode(&mut self) -> Parsed<char> {
        let mut code = self.hex(self.at).ok_or("invalid escaped sequence in string")?;
        self.at += 4;
        if (0xd800..0xdc00).contains(&code)
            && self.rest().starts_with(b"\\u")
            && let Some(low @ 0xdc00..0xe000) = self.hex(self.at + 2)
        {
            self.at += 6;
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        }
        let repaired = self.repair.then_some(char::REPLACEMENT_CHARACTER);
        char::from_u32(code).or(repaired).ok_or("no low surrogate in string")
    }

    fn hex(&self, at: usize) -> Option<u32> {
        self.source.get(at..at + 4)?.chars().try_fold(0, |all, c| Some(all * 16 + c.to_digit(16)?))
    }
}
