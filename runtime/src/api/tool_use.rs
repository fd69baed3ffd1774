//! A call that the model has made, and the block that answers it.

use super::block::{Block, BlockKind};
use crate::json::{Object, Writer};

/// How the input of a call begins if what the model wrote was not a JSON object.
pub(crate) const INVALID_INPUT: &str = r#"{"INVALID_JSON":"#;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ToolUse {
    pub id: String,
    pub name: String,
    pub input: String,
    toolset: Option<String>,
    /// Whether code that Anthropic runs made the call, and waits for it.
    pub programmatic: bool,
}

impl ToolUse {
    /// A call that the model has made itself.
    pub fn direct(id: String, name: String, input: String) -> Self {
        Self { id, name, input, toolset: None, programmatic: false }
    }

    /// `None` for any other type of block.
    pub fn of(json: &str) -> Option<Self> {
        (BlockKind::of(json) == BlockKind::ToolUse).then(|| Object::of(json)).map(|block| Self {
            id: block.string("id").unwrap_or_default(),
            name: block.string("name").unwrap_or_default(),
            input: block.raw("input").unwrap_or("{}").to_owned(),
            toolset: block.raw("toolset_name").map(str::to_owned),
            programmatic: !matches!(block.object("caller").kind(), "" | "direct"),
        })
    }

    /// Its `tool_result` block. An error must be text that is not blank.
    pub fn result(&self, content: &[Block], is_error: bool) -> Block {
        let block = Writer::typed("tool_result")
            .text("tool_use_id", &self.id)
            .maybe("toolset_name", self.toolset.as_ref())
            .value("is_error", is_error.then_some(true));
        Block::new(if content.is_empty() {
            block.finish()
        } else {
            block.finish_with("content", content)
        })
    }
}
