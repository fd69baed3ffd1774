//! A request body, read once into tools, system blocks and messages.

use std::collections::HashMap;

use base64::Engine as _;

use super::canonical::canonical;
use super::json::{Json, mix};
use super::rejection::{Checked, Rejection, require};

pub(crate) struct Conversation<'a> {
    pub body: &'a Json<'a>,
    pub tools: Vec<Tool<'a>>,
    pub system: Vec<Block<'a>>,
    pub(crate) messages: Vec<Message<'a>>,
    /// Message and block index of the newest summary. The model sees nothing ahead of it.
    pub(crate) start: (usize, usize),
    /// The digest and size of each deferred tool, which count from where it is referenced.
    deferred: HashMap<&'a str, (u64, u64)>,
}

pub(crate) struct Tool<'a> {
    pub json: &'a Json<'a>,
    pub name: &'a str,
    pub deferred: bool,
    pub digest: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    User = 1,
    Assistant,
    System,
}

pub(crate) struct Message<'a> {
    pub index: usize,
    pub json: &'a Json<'a>,
    pub role: Role,
    pub(crate) blocks: Vec<Block<'a>>,
}

/// A content block. String content is one text block.
pub(crate) struct Block<'a> {
    pub index: usize,
    pub json: &'a Json<'a>,
    pub kind: &'a str,
    pub(crate) text: &'a str,
    /// What the prefix check compares.
    pub digest: u64,
    /// What the prompt cache compares.
    pub(crate) exact: u64,
    pub(crate) tokens: u64,
}

impl<'a> Conversation<'a> {
    pub fn read(body: &'a Json<'a>) -> Checked<Self> {
        require!(body["messages"].is_list(), "messages: Field required");
        let tools: Vec<_> = body["tools"].items().iter().map(Tool::read).collect();
        let deferred = tools.iter().filter(|tool| tool.deferred);
        let deferred = deferred.map(|tool| (tool.name, (tool.digest, tokens(tool.json)))).collect();
        let mut this =
            Self { body, tools, system: Vec::new(), messages: Vec::new(), start: (0, 0), deferred };
        this.system = this.blocks(Role::System, &body["system"]);
        for (index, json) in body["messages"].items().iter().enumerate() {
            let role = match json["role"].text() {
                "user" => Role::User,
                "assistant" => Role::Assistant,
                "system" => Role::System,
                other => {
                    let message = format!("messages.{index}: Unexpected role \"{other}\"");
                    return Err(Rejection::invalid(message));
                }
            };
            let content = &json["content"];
            require!(
                content.is_list() || content.as_str().is_some(),
                "messages.{index}.content: Input should be a valid list"
            );
            let blocks = this.blocks(role, content);
            if let Some(summary) = blocks.iter().rfind(|block| block.is_summary()) {
                this.start = (index, summary.index);
            }
            this.messages.push(Message { index, json, role, blocks });
        }
        Ok(this)
    }

    fn blocks(&self, role: Role, content: &'a Json<'a>) -> Vec<Block<'a>> {
        let items = match content.as_str() {
            Some("") => &[],
            Some(_) => std::slice::from_ref(content),
            None => content.items(),
        };
        items.iter().enumerate().map(|(index, json)| self.block(role, index, json)).collect()
    }

    /// Reads a block in the light of this conversation's deferred tools.
    pub(crate) fn block<'b>(&self, role: Role, index: usize, json: &'b Json<'b>) -> Block<'b> {
        let (kind, text) = match (json.as_str(), json.kind()) {
            (Some(text), _) => ("text", text),
            (None, "text") => ("text", json["text"].text()),
            (None, kind) => (kind, ""),
        };
        let digest = mix(role as u64, canonical(json));
        let mut block = Block { index, json, kind, text, digest, exact: 0, tokens: tokens(json) };
        for name in block.references() {
            if let Some((digest, tokens)) = self.deferred.get(name) {
                block.digest = mix(block.digest, *digest);
                block.tokens += tokens;
            }
        }
        let layout = match kind {
            "text" => text.len() as u64,
            "tool_use" => json["input"].key_order(),
            _ => 0,
        };
        Block { exact: mix(block.digest, layout), ..block }
    }

    /// The messages that the model sees, each with those of its blocks that it sees.
    pub fn visible(&self) -> impl DoubleEndedIterator<Item = (&Message<'a>, &[Block<'a>])> {
        let (first, from) = self.start;
        self.messages.iter().skip(first).map(move |message| {
            let from = if message.index == first { from } else { 0 };
            (message, message.blocks.get(from..).unwrap_or_default())
        })
    }

    /// The last message that is more than a change of effort.
    pub(crate) fn last(&self) -> Option<&Message<'a>> {
        self.messages.iter().rfind(|message| !message.is_directive())
    }

    /// The index of the last user message, which clears every turn-scoped message ahead of it.
    pub(crate) fn last_user(&self) -> usize {
        self.messages.iter().rposition(|message| message.role == Role::User).unwrap_or(0)
    }

    /// The blocks of this type that the model sees, including those inside tool results.
    pub(crate) fn media(&self, kind: &'static str) -> impl Iterator<Item = &'a Json<'a>> {
        let sent = self.visible().filter(|(message, _)| message.role == Role::User);
        sent.flat_map(|(_, blocks)| blocks)
            .flat_map(|block| match block.kind {
                "tool_result" => block.json["content"].items(),
                "text" => &[],
                _ => std::slice::from_ref(block.json),
            })
            .filter(move |json| json.kind() == kind)
    }

    /// The entry of `context_management.edits` with this type.
    pub(crate) fn edit(&self, kind: &str) -> Option<&'a Json<'a>> {
        self.body["context_management"]["edits"].items().iter().find(|edit| edit.kind() == kind)
    }
}

impl<'a> Tool<'a> {
    pub(crate) fn read(json: &'a Json<'a>) -> Self {
        let name = json["name"].as_str().or(json["mcp_server_name"].as_str());
        let deferred = json["defer_loading"].is_true();
        Self { json, name: name.unwrap_or(json.kind()), deferred, digest: canonical(json) }
    }

    /// What the prompt cache compares.
    pub(crate) fn exact(&self) -> u64 {
        mix(self.digest, self.json["input_schema"].key_order())
    }
}

impl Message<'_> {
    /// A system message without content, which may stand anywhere.
    pub(crate) fn is_directive(&self) -> bool {
        self.role == Role::System && self.blocks.is_empty()
    }

    pub(crate) fn is_turn_scoped(&self) -> bool {
        self.role == Role::System && self.json["clear_at"].text() == "next_user_message"
    }

    /// A user message that holds more than tool results.
    pub(crate) fn is_input(&self) -> bool {
        self.role == Role::User && self.blocks.iter().any(|block| block.kind != "tool_result")
    }

    pub(crate) fn effort(&self) -> Option<&str> {
        self.json["output_config"]["effort"].as_str()
    }
}

impl<'a> Block<'a> {
    pub fn is_thinking(&self) -> bool {
        matches!(self.kind, "thinking" | "redacted_thinking")
    }

    /// A compaction block that stands in for what came before it.
    pub fn is_summary(&self) -> bool {
        self.kind == "compaction" && self.json["content"].is_set()
    }

    pub fn is_signed_summary(&self) -> bool {
        self.kind == "compaction" && self.json["signature"].is_set()
    }

    /// A result that says that more is to come.
    pub(crate) fn is_running(&self) -> bool {
        self.kind == "tool_result" && self.json["status"].text() == "running"
    }

    pub(crate) fn is_server_call(&self) -> bool {
        matches!(self.kind, "server_tool_use" | "mcp_tool_use")
    }

    pub(crate) fn is_server_result(&self) -> bool {
        self.kind.ends_with("_tool_result")
    }

    pub(crate) fn is_tool_change(&self) -> bool {
        matches!(self.kind, "tool_addition" | "tool_removal")
    }

    /// The id of the call that this block makes or answers.
    pub(crate) fn call_id(&self) -> &'a str {
        self.json["tool_use_id"].as_str().unwrap_or(self.json["id"].text())
    }

    /// The names of the tools that this block refers to.
    pub fn references(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let candidates = match self.kind {
            "tool_addition" | "tool_removal" => std::slice::from_ref(&self.json["tool"]),
            "tool_result" => self.json["content"].items(),
            "tool_search_tool_result" => self.json["content"]["tool_references"].items(),
            _ => &[],
        };
        let references = candidates.iter().filter(|json| json.kind() == "tool_reference");
        references.map(|json| json["tool_name"].as_str().unwrap_or(json["name"].text()))
    }
}

/// What a block or a tool costs: a token for every four bytes, and images by their area.
pub(crate) fn tokens(json: &Json) -> u64 {
    let bytes = match json.kind() {
        "text" => json["text"].size(),
        "image" => {
            let (width, height) = image_size(json).unwrap_or((1000, 1000));
            return width.div_ceil(28).saturating_mul(height.div_ceil(28)).min(4784);
        }
        "document" if json["source"].kind() == "base64" => json.size() / 16,
        "tool_result" if json["content"].is_list() => {
            return 8 + json["content"].items().iter().map(tokens).sum::<u64>();
        }
        "tool_result" => 32 + json["content"].size(),
        _ => json.size(),
    };
    bytes.div_ceil(4) as u64
}

/// Width and height of an image block that holds its bytes.
pub(crate) fn image_size(image: &Json) -> Option<(u64, u64)> {
    let data = image["source"]["data"].as_str()?;
    let measure = |data: &str| {
        imagesize::blob_size(&base64::engine::general_purpose::STANDARD.decode(data).ok()?).ok()
    };
    let size = data.get(..1024).and_then(measure).or_else(|| measure(data))?;
    Some((size.width as u64, size.height as u64))
}
