//! The canonical form of a conversation prefix: which differences are edits, and which are not.
//!
//! Not edits: JSON formatting, key order, the spelling of numbers, `null` for an absent field, a
//! string in place of one text block, white space around text, blank text blocks, cache markers,
//! the query of a source URL, how a turn is split into messages, the order of tools, deferred
//! tools that nothing refers to, and every top-level field but `system`, `tools` and `messages`.

use std::collections::HashSet;
use std::fmt;

use super::conversation::{Block, Conversation, Message, Role};
use super::json::{hash, mix};

/// A conversation reduced to hashes, for comparison with a later one.
#[derive(Default)]
pub(crate) struct Prefix {
    system: u64,
    exact_system: u64,
    tools: Vec<ToolEntry>,
    items: Vec<Item>,
    /// How many of `items` stand ahead of the system messages that end the conversation.
    settled: usize,
}

struct ToolEntry {
    name: String,
    deferred: bool,
    digest: u64,
    exact: u64,
}

/// A block, or the frame of a system message.
struct Item {
    message: usize,
    block: Option<usize>,
    /// `None` for what the prefix check passes over.
    digest: Option<u64>,
    exact: u64,
}

/// The first place at which a later conversation fails to continue an earlier one.
#[derive(Debug, PartialEq)]
pub(crate) enum Edit {
    System,
    Tool(String),
    /// Indices into the earlier conversation. Without a block, the message's own fields differ.
    Message {
        message: usize,
        block: Option<usize>,
    },
}

impl Prefix {
    pub(crate) fn of(conversation: &Conversation) -> Self {
        let mut items = Vec::new();
        let mut settled = 0;
        for message in &conversation.messages {
            let item = |block, digest, exact| Item { message: message.index, block, digest, exact };
            items.extend(frame(message).map(|frame| item(None, Some(frame), frame)));
            for block in &message.blocks {
                let digest = counts(block).then_some(block.digest);
                items.push(item(Some(block.index), digest, block.exact));
            }
            if message.role != Role::System {
                settled = items.len();
            }
        }
        let tools = conversation.tools.iter().map(|tool| ToolEntry {
            name: tool.name.to_owned(),
            deferred: tool.deferred,
            digest: tool.digest,
            exact: tool.exact(),
        });
        Self {
            system: system(conversation),
            exact_system: conversation.system.iter().fold(0, |all, block| mix(all, block.exact)),
            tools: tools.collect(),
            items,
            settled,
        }
    }

    /// The first difference that invalidates thinking written after this prefix. Thinking blocks
    /// are not part of a prefix.
    pub(crate) fn first_edit(&self, later: &Self) -> Option<Edit> {
        if self.system != later.system {
            return Some(Edit::System);
        }
        if let Some(tool) = self.tool_missing_from(later).or(later.tool_missing_from(self)) {
            return Some(Edit::Tool(tool.name.clone()));
        }
        let mut theirs = later.items.iter().filter_map(|item| item.digest);
        let mut ours = self.items.iter().filter(|item| item.digest.is_some());
        ours.find(|item| item.digest != theirs.next()).map(Item::edit)
    }

    fn tool_missing_from(&self, other: &Self) -> Option<&ToolEntry> {
        let theirs: HashSet<u64> = other.tools.iter().map(|tool| tool.digest).collect();
        self.tools.iter().find(|tool| !tool.deferred && !theirs.contains(&tool.digest))
    }

    /// The first difference of any kind but cache markers and appended deferred tools. With
    /// `movable_tail`, the system messages that end this conversation need not have stayed.
    pub(crate) fn first_change(&self, later: &Self, movable_tail: bool) -> Option<Edit> {
        let mut theirs = later.tools.iter();
        let mut ours = self.tools.iter();
        let changed = ours.find(|tool| theirs.next().is_none_or(|their| their.exact != tool.exact));
        if let Some(tool) = changed.or_else(|| theirs.find(|tool| !tool.deferred)) {
            return Some(Edit::Tool(tool.name.clone()));
        }
        if self.exact_system != later.exact_system {
            return Some(Edit::System);
        }
        let mut theirs = later.items.iter().map(|item| item.exact);
        let fixed = if movable_tail { self.settled } else { self.items.len() };
        self.items.iter().take(fixed).find(|item| Some(item.exact) != theirs.next()).map(Item::edit)
    }
}

impl Item {
    fn edit(&self) -> Edit {
        Edit::Message { message: self.message, block: self.block }
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::System => f.write_str("system"),
            Self::Tool(name) => write!(f, "tools.{name}"),
            Self::Message { message, block: None } => write!(f, "messages.{message}"),
            Self::Message { message, block: Some(block) } => {
                write!(f, "messages.{message}.content.{block}")
            }
        }
    }
}

/// The digest of `system`.
pub(crate) fn system(conversation: &Conversation) -> u64 {
    let blocks = conversation.system.iter().filter(|block| counts(block));
    blocks.fold(0, |all, block| mix(all, block.digest))
}

/// The digest of the tools that are loaded from the start, as a set.
pub(crate) fn tools(conversation: &Conversation) -> u64 {
    let loaded = conversation.tools.iter().filter(|tool| !tool.deferred);
    loaded.fold(0, |all, tool| all.wrapping_add(tool.digest))
}

/// The digest of a system message apart from its content. Other messages merge into turns.
pub(crate) fn frame(message: &Message) -> Option<u64> {
    (message.role == Role::System)
        .then(|| mix(u64::from(message.is_turn_scoped()), hash(message.effort().unwrap_or(""))))
}

/// Whether later thinking is bound to this block.
pub(crate) fn counts(block: &Block) -> bool {
    match block.kind {
        "text" => !block.text.trim().is_empty(),
        "compaction" => block.is_summary(),
        "thinking" | "redacted_thinking" | "fallback" => false,
        _ => true,
    }
}
