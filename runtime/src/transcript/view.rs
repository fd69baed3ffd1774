//! The transcript as users read it.

use std::fmt;

use super::history::History;
use super::message::raw_blocks;
use super::role::Role;
use crate::json::Object;

/// The messages that the model has answered since the last compaction, exactly as they are sent.
///
/// It is a view: there is no way to change a message.
#[derive(Clone, Copy)]
pub struct Transcript<'a>(pub(crate) &'a History);

impl<'a> Transcript<'a> {
    /// The system prompt that the conversation is bound to.
    #[must_use]
    pub fn system(self) -> &'a str {
        &self.0.prefix().system
    }

    /// The name and the text of each `context` slot that stands behind it. Later values are messages.
    pub fn context(self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.0.prefix().context.iter().map(|slot| (&*slot.name, &*slot.text))
    }

    /// The messages, oldest first.
    pub fn messages(
        self,
    ) -> impl DoubleEndedIterator<Item = MessageRef<'a>> + ExactSizeIterator + use<'a> {
        let history = self.0;
        history.entries().iter().map(|e| MessageRef { role: e.role, json: history.json(e) })
    }

    /// The number of messages.
    #[must_use]
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether nothing has been answered yet.
    #[must_use]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The number of turns that the model has finished, compacted ones included.
    #[must_use]
    pub fn turns(self) -> usize {
        self.0.position().turns
    }
}

impl fmt::Debug for Transcript<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.messages().map(MessageRef::json)).finish()
    }
}

/// One message of a [`Transcript`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageRef<'a> {
    pub(crate) role: Role,
    pub(crate) json: &'a str,
}

impl<'a> MessageRef<'a> {
    /// Whose message it is.
    #[must_use]
    pub fn role(self) -> Role {
        self.role
    }

    /// Its text blocks, joined.
    #[must_use]
    pub fn text(self) -> String {
        let separator = if self.role == Role::Assistant { "" } else { "\n" };
        self.blocks().filter_map(Block::text).collect::<Vec<_>>().join(separator)
    }

    /// Its content blocks.
    pub fn blocks(self) -> impl Iterator<Item = Block<'a>> + use<'a> {
        raw_blocks(self.json).into_iter().map(Block)
    }

    /// The JSON that requests carry.
    #[must_use]
    pub fn json(self) -> &'a str {
        self.json
    }
}

/// One content block, of a type that this version may not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block<'a>(pub(crate) &'a str);

impl<'a> Block<'a> {
    /// Its `type`, such as `text`, `thinking` or `tool_use`.
    #[must_use]
    pub fn kind(self) -> &'a str {
        Object::of(self.0).kind()
    }

    /// The text of a `text` block.
    #[must_use]
    pub fn text(self) -> Option<String> {
        let block = Object::of(self.0);
        (block.kind() == "text").then(|| block.string("text").unwrap_or_default())
    }

    /// Its JSON, with every field that it came with.
    #[must_use]
    pub fn json(self) -> &'a str {
        self.0
    }
}
