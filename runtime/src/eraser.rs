//! Taking one text out of other text, of JSON and of content blocks.

use std::ops::Range;

use crate::api::{Block, is_blank};
use crate::json::{self, Object, Writer};

/// A tool's result is often JSON in a string, and may hold more of that.
const LEVELS_OF_ESCAPING: usize = 4;
/// Below this, the members of a block are no longer told apart.
const MAX_DEPTH: usize = 16;
/// The members that hold a block together, and have none of anybody's words.
const STRUCTURE: &[&str] = &[
    "type",
    "id",
    "tool_use_id",
    "tool_id",
    "name",
    "tool_name",
    "toolset_name",
    "server_name",
    "status",
    "media_type",
    "file_id",
    "error_code",
    "signature",
];

#[derive(Clone, Copy)]
pub(crate) struct Eraser<'a> {
    text: &'a str,
    /// What stands in its place.
    mark: &'static str,
}

impl<'a> Eraser<'a> {
    /// `None` for blank text.
    pub fn new(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let mark = if "[removed]".contains(text) { "***" } else { "[removed]" };
        (!is_blank(text)).then_some(Self { text, mark })
    }

    pub fn finds(&self, text: &str) -> bool {
        !self.spans(text, LEVELS_OF_ESCAPING).is_empty()
    }

    pub fn finds_in(&self, block: &Block) -> bool {
        self.block(block) != *block
    }

    pub fn text(&self, text: &str) -> String {
        let mut spans = self.spans(text, LEVELS_OF_ESCAPING);
        spans.sort_by_key(|span| span.start);
        let (mut erased, mut end) = (String::new(), 0);
        for span in spans {
            if let Some(ahead) = text.get(end..span.start) {
                erased.extend([ahead, self.mark]);
            }
            end = end.max(span.end);
        }
        erased + &text[end..]
    }

    /// Any JSON, of which each key, string and number may hold it.
    pub fn value(&self, json: &str) -> String {
        let erased = json::tokens(json).map(|token| match json::between_quotes(token) {
            Some(escaped) if self.finds(escaped) => {
                json::quote(&self.text(&json::unescape(escaped)))
            }
            None if token.contains(|c: char| c.is_ascii_digit()) && self.finds(token) => {
                json::quote(self.mark)
            }
            _ => token.to_owned(),
        });
        erased.collect()
    }

    /// A block, which keeps its type, its ids and its encoded data.
    pub fn block(&self, block: &Block) -> Block {
        Block::new(self.part(block.json(), MAX_DEPTH))
    }

    /// Likewise for the definition of a tool, or for any part of a block.
    pub fn definition(&self, json: &str) -> String {
        self.part(json, MAX_DEPTH)
    }

    fn part(&self, json: &str, depth: usize) -> String {
        match (json.as_bytes().first(), depth.checked_sub(1)) {
            _ if !self.finds(json) => json.to_owned(),
            (Some(b'{'), Some(depth)) => self.object(json, depth),
            (Some(b'['), Some(depth)) => {
                let items = json::items(json);
                let erased: Vec<String> = items.iter().map(|item| self.part(item, depth)).collect();
                match erased == items {
                    true => json.to_owned(),
                    // The results of a web search are sealed, and can only go as a whole.
                    false if items.iter().any(|it| json::kind(it) == "web_search_result") => {
                        "[]".into()
                    }
                    false => json::array(erased),
                }
            }
            (Some(b'{' | b'[' | b'"'), _) => self.value(json),
            _ => json.to_owned(),
        }
    }

    fn object(&self, json: &str, depth: usize) -> String {
        let object = Object::of(json);
        // No image or document could be fetched from what is left of its address.
        if object.object("source").escaped("url").is_some_and(|url| self.finds(url)) {
            return Block::from_text(self.mark).json().to_owned();
        }
        let (mut writer, mut is_changed) = (Writer::default(), false);
        for (key, value) in object.members() {
            let erased = match key {
                "input" | "input_examples" | "default" | "const" | "enum" | "examples" => {
                    self.value(value)
                }
                // A schema can have a property of any name.
                _ if !value.starts_with('"') => self.part(value, depth),
                "data" if object.kind() != "text" => value.to_owned(),
                _ if STRUCTURE.contains(&key) || key.starts_with("encrypted_") => value.to_owned(),
                _ => self.part(value, depth),
            };
            is_changed |= erased != value;
            writer = writer.raw(key, erased);
        }
        if is_changed { writer.finish() } else { json.to_owned() }
    }

    /// Where it stands in `text`, as it is or escaped up to so many times.
    fn spans(&self, text: &str, levels: usize) -> Vec<Range<usize>> {
        // System text is stored without its carriage returns.
        let tidied = self.text.contains('\r').then(|| self.text.replace("\r\n", "\n"));
        let forms = tidied.as_deref().into_iter().chain([self.text]);
        let found = forms.flat_map(|form| text.match_indices(form));
        let mut spans: Vec<_> = found.map(|(at, it)| at..at + it.len()).collect();
        if levels > 0 && text.contains('\\') {
            let (plain, origins) = unescaped(text);
            let inner = self.spans(&plain, if plain.len() < text.len() { levels - 1 } else { 0 });
            spans.extend(inner.into_iter().map(|span| origins[span.start]..origins[span.end]));
        }
        spans
    }
}

/// `text` with each escape of JSON undone, and where in `text` each of its bytes and its end come from.
fn unescaped(text: &str) -> (String, Vec<usize>) {
    let (mut plain, mut origins, mut at) = (String::new(), Vec::new(), 0);
    while let Some(next) = text[at..].chars().next() {
        // A character takes one short escape, one of four digits, or a pair of those.
        let escape = |length: usize| {
            let character = serde_json::from_str(&format!("\"{}\"", text.get(at..at + length)?));
            Some((character.ok()?, length))
        };
        let escape = (next == '\\').then(|| [2, 6, 12].into_iter().find_map(escape)).flatten();
        let (character, length) = escape.unwrap_or((next, next.len_utf8()));
        plain.push(character);
        origins.resize(plain.len(), at);
        at += length;
    }
    origins.push(at);
    (plain, origins)
}
