//! One content block while its deltas arrive.

use std::borrow::Cow;

use crate::api::{BlockKind, INVALID_INPUT};
use crate::json::{self, Object};

#[derive(Debug, Default)]
pub(super) struct Partial {
    /// The number that events know it by. Some gateways skip numbers.
    pub index: u64,
    pub start: String,
    pub shape: Shape,
    pub kind: BlockKind,
    /// The inside of a JSON string: the text, the thinking or the tool's input.
    pub escaped: String,
    /// How much of that has been shown.
    pub shown: usize,
    /// Whether its end has been shown.
    pub is_closed: bool,
    /// Whether content has come for it that belongs in a block of another type.
    pub has_lost_content: bool,
    citations: Vec<String>,
    /// Members that a delta has replaced.
    replaced: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Shape {
    Text,
    Thinking,
    Call,
    Compaction,
    #[default]
    Whole,
}

impl Partial {
    /// `None` if the block that it starts with has no type.
    pub fn new(index: u64, json: &str) -> Option<Self> {
        let block = Object::of(json);
        let (shape, key) = match block.kind() {
            "" => return None,
            "text" => (Shape::Text, "text"),
            "thinking" => (Shape::Thinking, "thinking"),
            "tool_use" | "server_tool_use" | "mcp_tool_use" => (Shape::Call, ""),
            "compaction" => (Shape::Compaction, ""),
            _ => (Shape::Whole, ""),
        };
        let escaped = block.escaped(key).filter(|_| !key.is_empty()).unwrap_or_default().to_owned();
        Some(Self {
            index,
            start: json.to_owned(),
            shape,
            kind: BlockKind::of(json),
            escaped,
            ..Self::default()
        })
    }

    /// A delta that does not fit its block is ignored, as is one of an unknown type.
    pub fn add(&mut self, delta: &Object<'_>) {
        let mut append = |key| self.escaped.push_str(delta.escaped(key).unwrap_or_default());
        match (self.shape, delta.kind()) {
            (Shape::Text, "text_delta") => append("text"),
            (Shape::Thinking, "thinking_delta") => append("thinking"),
            (Shape::Call, "input_json_delta") => append("partial_json"),
            (Shape::Text, "citations_delta") => {
                self.citations.extend(delta.raw("citation").map(str::to_owned));
            }
            (Shape::Thinking, "signature_delta") => self.replace(delta, &["signature"]),
            (Shape::Compaction, "compaction_delta") => {
                self.replace(delta, &["content", "encrypted_content"]);
            }
            (_, "text_delta" | "thinking_delta" | "input_json_delta") => {
                self.has_lost_content = true;
            }
            _ => {}
        }
    }

    fn replace(&mut self, delta: &Object<'_>, keys: &[&'static str]) {
        let given = |key: &&'static str| {
            delta.members().find(|(name, _)| name == key).map(|(_, json)| (*key, json.to_owned()))
        };
        self.replaced = keys.iter().filter_map(given).collect();
    }

    pub fn is_cited(&self) -> bool {
        !self.citations.is_empty() || self.start.contains("\"citations\"")
    }

    pub fn json(&self) -> String {
        let mut block = Object::of(&self.start);
        let grown = match self.shape {
            Shape::Text => Some(("text", format!("\"{}\"", self.escaped))),
            Shape::Thinking => Some(("thinking", format!("\"{}\"", self.escaped))),
            Shape::Call => Some(("input", self.input(&block))),
            Shape::Compaction | Shape::Whole => None,
        };
        let citations = (!self.citations.is_empty()).then(|| {
            let earlier = block.array("citations").into_iter();
            ("citations", json::array(earlier.chain(self.citations.iter().map(String::as_str))))
        });
        for (key, json) in grown.iter().chain(&citations).chain(&self.replaced) {
            block.set(key, json);
        }
        let json = block.to_json();
        match json::mend(&json) {
            Cow::Borrowed(_) => json,
            Cow::Owned(mended) => mended,
        }
    }

    /// The streamed input, or else the one that the block began with. What is not an object is
    /// wrapped in one, so that the call can go back and get an error as its result.
    fn input(&self, block: &Object<'_>) -> String {
        let streamed = json::unescape(&self.escaped);
        let input = match streamed.trim() {
            "" => block.raw("input").unwrap_or("{}"),
            streamed => streamed,
        };
        match Object::parse(input) {
            Ok(_) => input.to_owned(),
            Err(_) => format!("{INVALID_INPUT}{}}}", json::quote(input)),
        }
    }
}
