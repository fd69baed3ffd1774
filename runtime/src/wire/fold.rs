//! Folding a stream of events into a message.
//!
//! Deltas are joined while still escaped, and spliced into the block that began them. So unknown
//! fields, key order and spelling are the server's, and the cost is linear in the stream.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::error::{api_error, excerpt};
use super::response;
use crate::agent::declaration::{Declaration, Thinking};
use crate::api::{BYTES_PER_TOKEN, Block, INVALID_INPUT, Response};
use crate::error::{Error, ErrorKind};
use crate::json::{self, Object};

/// No larger reply could be sent back.
const MAX_STREAM_BYTES: usize = 128 << 20;

#[derive(Debug, Default)]
pub(crate) struct Fold {
    /// The message as it started; empty until then.
    message: String,
    /// The `message_delta` events.
    updates: Vec<String>,
    blocks: Vec<Partial>,
    bytes: usize,
    /// How to present thinking; `None` if nobody is watching.
    display: Option<ThinkingDisplay>,
    /// What there is to show.
    pub deltas: Vec<Delta>,
}

/// A piece of a reply, for people to see.
#[derive(Debug)]
pub(crate) enum Delta {
    Text(String),
    Thinking(String),
    Progress(String),
}

/// A request that did not get its whole response.
#[derive(Debug)]
pub(crate) struct Failure {
    pub error: Error,
    /// What had arrived, and may be billed.
    pub partial: Option<Box<Response>>,
}

/// What the text of thinking blocks is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ThinkingDisplay {
    Thinking,
    /// Each block is one status line.
    Updates,
    /// Each delta is one.
    Titles,
}

impl ThinkingDisplay {
    pub(super) fn of(declaration: &Declaration) -> Self {
        match declaration.display {
            Some("updates") => Self::Updates,
            Some("titles") => Self::Titles,
            // With thinking off, the only thinking blocks are progress updates.
            _ if declaration.thinking == Thinking::Off => Self::Updates,
            _ => Self::Thinking,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    /// The event showed only that the server is alive.
    Idle,
    Progress,
    Complete,
}

#[derive(Debug, Default)]
struct Partial {
    start: String,
    shape: Shape,
    /// The inside of a JSON string: the text, the thinking or the tool's input.
    escaped: String,
    /// How much of that has been shown.
    shown: usize,
    citations: Vec<String>,
    /// Members that a delta has replaced.
    replaced: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Shape {
    Text,
    Thinking,
    Call,
    Compaction,
    #[default]
    Whole,
}

impl Fold {
    pub fn new(display: Option<ThinkingDisplay>) -> Self {
        Self { display, ..Self::default() }
    }

    /// Takes one event, by its name and data.
    pub fn event(&mut self, name: &str, data: &str) -> Result<Flow, Error> {
        let known =
            name == "message" || name.starts_with("message_") || name.starts_with("content_block_");
        if name == "error" {
            return Err(api_error(None, data));
        } else if !known || data.is_empty() {
            return Ok(Flow::Idle);
        }
        self.bytes += data.len();
        if self.bytes > MAX_STREAM_BYTES {
            return Err(protocol(format!("the reply is longer than {MAX_STREAM_BYTES} bytes")));
        }
        if self.grow(data).is_some() {
            return Ok(Flow::Progress);
        }
        let event = Object::parse(data).map_err(|error| {
            protocol(format!("the event {} is not valid JSON: {error}", excerpt(data)))
        })?;
        match event.kind() {
            "error" => return Err(api_error(None, data)),
            "message_start" if self.has_started() => {
                return Err(protocol("a second message began".into()));
            }
            "message_start" => self.start(event.raw("message").unwrap_or("{}"))?,
            kind @ ("content_block_start"
            | "content_block_delta"
            | "content_block_stop"
            | "message_delta"
            | "message_stop")
                if !self.has_started() =>
            {
                return Err(protocol(format!("`{kind}` came before `message_start`")));
            }
            "content_block_start" => self.begin(event.raw("content_block").unwrap_or_default())?,
            "content_block_delta" => {
                let index = self.index(&event)?;
                self.blocks[index].add(&event.object("delta"));
                self.show(index, false);
            }
            "content_block_stop" if event.flag("incomplete") => {
                let index = self.index(&event)?;
                self.blocks.truncate(index);
            }
            "content_block_stop" => self.show(self.index(&event)?, true),
            "message_delta" => self.updates.push(data.to_owned()),
            "message_stop" => return Ok(Flow::Complete),
            _ => return Ok(Flow::Idle),
        }
        Ok(Flow::Progress)
    }

    /// A short cut for the commonest events, more text or tool input, spelt as the API spells them.
    fn grow(&mut self, data: &str) -> Option<()> {
        let rest = data.strip_prefix(r#"{"type":"content_block_delta","index":"#)?;
        let (index, rest) = rest.split_once(',')?;
        let index = index.parse().ok()?;
        let block: &mut Partial = self.blocks.get_mut::<usize>(index)?;
        let rest = rest.strip_prefix(match block.shape {
            Shape::Text => r#""delta":{"type":"text_delta","text":"#,
            Shape::Call => r#""delta":{"type":"input_json_delta","partial_json":"#,
            _ => return None,
        })?;
        let string = rest.strip_suffix('}')?.trim_end_matches(' ').strip_suffix('}')?;
        let string: &RawValue = serde_json::from_str(string).ok()?;
        block.escaped.push_str(json::between_quotes(string.get())?);
        self.show(index, false);
        Some(())
    }

    fn has_started(&self) -> bool {
        !self.message.is_empty()
    }

    /// The message so far.
    pub fn response(&self) -> Response {
        let blocks = self.blocks.iter().map(|block| Block::new(block.json()));
        response::parse(&self.message, &self.updates, blocks.collect())
    }

    /// The stream has broken off. Output is counted only at its end, so until then it is estimated
    /// from what has arrived.
    pub fn failure(&self, error: Error) -> Failure {
        let mut partial = self.has_started().then(|| Box::new(self.response()));
        let step = partial.as_mut().and_then(|partial| partial.steps.last_mut());
        if let Some(step) = step.filter(|_| self.updates.is_empty()) {
            let bytes: usize = self.blocks.iter().map(|block| block.escaped.len()).sum();
            step.tokens.output = step.tokens.output.max(bytes as u64 / BYTES_PER_TOKEN);
        }
        Failure { error, partial }
    }

    /// A message can start with all its content.
    fn start(&mut self, message: &str) -> Result<(), Error> {
        self.message = message.to_owned();
        for block in Object::of(message).array("content") {
            self.begin(block)?;
            self.show(self.blocks.len() - 1, true);
        }
        Ok(())
    }

    fn begin(&mut self, json: &str) -> Result<(), Error> {
        let block = Object::of(json);
        let (shape, key) = match block.kind() {
            "" => return Err(protocol(format!("the content block {} has no type", excerpt(json)))),
            "text" => (Shape::Text, "text"),
            "thinking" => (Shape::Thinking, "thinking"),
            "tool_use" | "server_tool_use" | "mcp_tool_use" => (Shape::Call, ""),
            "compaction" => (Shape::Compaction, ""),
            _ => (Shape::Whole, ""),
        };
        let escaped = block.escaped(key).filter(|_| !key.is_empty()).unwrap_or_default().to_owned();
        self.blocks.push(Partial { start: json.to_owned(), shape, escaped, ..Partial::default() });
        Ok(())
    }

    fn index(&self, event: &Object<'_>) -> Result<usize, Error> {
        let index = event.number("index").and_then(|index| usize::try_from(index).ok());
        index
            .filter(|index| *index < self.blocks.len())
            .ok_or_else(|| protocol(format!("`{}` names a block that has not begun", event.kind())))
    }

    fn show(&mut self, index: usize, complete: bool) {
        let (Some(display), Some(block)) = (self.display, self.blocks.get_mut(index)) else {
            return;
        };
        let delta = match (block.shape, display) {
            (Shape::Text, _) => Delta::Text,
            (Shape::Thinking, ThinkingDisplay::Thinking) => Delta::Thinking,
            (Shape::Thinking, ThinkingDisplay::Titles) => Delta::Progress,
            (Shape::Thinking, ThinkingDisplay::Updates) if complete => Delta::Progress,
            _ => return,
        };
        let mut new = &block.escaped[block.shown..];
        if !complete {
            new = json::without_open_surrogate(new);
        }
        if !new.is_empty() {
            self.deltas.push(delta(json::unescape(new)));
            block.shown += new.len();
        }
    }
}

impl Partial {
    /// A delta that does not fit its block is ignored, as is one of an unknown type.
    fn add(&mut self, delta: &Object<'_>) {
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
            _ => {}
        }
    }

    fn replace(&mut self, delta: &Object<'_>, keys: &[&'static str]) {
        let given = |key: &&'static str| {
            delta.members().find(|(name, _)| name == key).map(|(_, json)| (*key, json.to_owned()))
        };
        self.replaced = keys.iter().filter_map(given).collect();
    }

    fn json(&self) -> String {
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

fn protocol(message: String) -> Error {
    Error::new(ErrorKind::Protocol, message)
}
