//! Content blocks, classified once and otherwise left as they came.

use crate::json::{self, Object, Writer};

/// One content block, as one line of JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    kind: BlockKind,
    json: Box<str>,
}

/// The types of block that some rule depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum BlockKind {
    Text,
    /// Text that the model writes between calls of the server's MCP connector.
    ConnectorText,
    Thinking,
    RedactedThinking,
    /// An image or a document.
    Media,
    SearchResult,
    /// A call that the client is to run.
    ToolUse,
    ToolResult,
    /// A call that the server runs.
    ServerToolUse,
    /// What the server's tool search has found.
    ToolSearchResult,
    /// The result of any other call of the server's.
    ServerToolResult,
    /// A summary that the server wrote.
    Compaction,
    /// The place where one model declined and another took over.
    Fallback,
    #[default]
    Other,
}

impl BlockKind {
    pub fn of(json: &str) -> Self {
        match json::kind(json) {
            "text" => Self::Text,
            "connector_text" => Self::ConnectorText,
            "thinking" => Self::Thinking,
            "redacted_thinking" => Self::RedactedThinking,
            "image" | "document" => Self::Media,
            "search_result" => Self::SearchResult,
            "tool_use" => Self::ToolUse,
            "tool_result" => Self::ToolResult,
            "tool_search_tool_result" => Self::ToolSearchResult,
            "compaction" => Self::Compaction,
            "fallback" => Self::Fallback,
            name if name.ends_with("_tool_use") => Self::ServerToolUse,
            name if name.ends_with("_result") => Self::ServerToolResult,
            _ => Self::Other,
        }
    }

    pub fn is_thinking(self) -> bool {
        matches!(self, Self::Thinking | Self::RedactedThinking)
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::ToolUse | Self::ServerToolUse)
    }

    pub fn is_server_result(self) -> bool {
        matches!(self, Self::ToolSearchResult | Self::ServerToolResult)
    }
}

impl Block {
    pub fn new(json: impl Into<Box<str>>) -> Self {
        let json = json.into();
        Self { kind: BlockKind::of(&json), json }
    }

    pub fn from_text(text: &str) -> Self {
        Self::new(Writer::typed("text").text("text", text).finish())
    }

    pub fn kind(&self) -> BlockKind {
        self.kind
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    pub fn members(&self) -> Object<'_> {
        Object::of(&self.json)
    }

    /// The text of a `text` block.
    pub fn text(&self) -> Option<String> {
        (self.kind == BlockKind::Text).then(|| self.members().string("text").unwrap_or_default())
    }

    /// Whether it is a `text` block with nothing but whitespace.
    pub fn is_blank(&self) -> bool {
        self.text().is_some_and(|text| is_blank(&text))
    }

    /// The text of a `compaction` block, unless the server failed to write one.
    pub fn summary(&self) -> Option<String> {
        let content =
            (self.kind == BlockKind::Compaction).then(|| self.members().string("content"));
        content.flatten().filter(|summary| !is_blank(summary))
    }

    /// Whether a `compaction` block carries the tool changes of the messages that it replaces.
    pub fn carries_tool_changes(&self) -> bool {
        !self.members().array("tool_changes").is_empty()
    }

    /// The name of the tool that this part of a result loads.
    pub fn referenced_tool(&self) -> Option<String> {
        Some(self.members()).filter(|it| it.kind() == "tool_reference")?.string("tool_name")
    }

    /// The names of the tools that a tool search has loaded.
    pub fn found_tools(&self) -> impl Iterator<Item = String> {
        let result = (self.kind == BlockKind::ToolSearchResult).then(|| self.members());
        let references = result.map(|result| result.object("content").objects("tool_references"));
        references.into_iter().flatten().filter_map(|reference| reference.string("tool_name"))
    }
}

impl AsRef<str> for Block {
    fn as_ref(&self) -> &str {
        &self.json
    }
}

pub(crate) fn joined_text(blocks: &[Block]) -> String {
    blocks.iter().filter_map(Block::text).collect()
}

/// Whether there is anything but blank text, without which the API rejects a message.
pub(crate) fn has_substance(blocks: &[Block]) -> bool {
    blocks.iter().any(|block| !block.is_blank())
}

/// Whether the API could take `text` for whitespace alone. Its notion also covers the ASCII
/// separators.
pub(crate) fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c))
}
