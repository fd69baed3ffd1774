//! One message on its way into the transcript.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::announced::Notice;
use super::role::Role;
use crate::api::{BYTES_PER_TOKEN, Block, ToolUse, background};
use crate::json;

/// A message's JSON and what the loop must remember about it.
///
/// The JSON is one line that begins with `role` and ends with the `content` array, so that the
/// role can be read, and a cache marker spliced into the last block, without parsing.
#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub json: String,
    /// What it tells the model about the session's settings.
    pub notices: Vec<Notice>,
    /// Whether the request that first carried it wrote the cache at its last block.
    pub marked: bool,
    /// How many of its blocks, the last ones, are not for people: what the library has added to the
    /// user's words, or all of a reply that was sent back.
    pub unshown: usize,
}

impl Message {
    /// How a message with any block ends. A cache marker goes just ahead of this.
    pub const CLOSING: &str = "}]}";

    pub fn new(role: Role, blocks: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::with_members(role, "", blocks)
    }

    /// `members`, each behind a comma, go between the role and the content.
    pub fn with_members(
        role: Role,
        members: &str,
        blocks: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        let json = json::list(&format!(r#"{{"role":"{role}"{members},"content":["#), blocks, "]}");
        Self { json, notices: Vec::new(), marked: false, unshown: 0 }
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        blocks(&self.json)
    }

    pub fn role(&self) -> Role {
        Role::of(&self.json).unwrap_or(Role::User)
    }

    /// The blocks that are for people.
    pub fn shown(&self) -> Vec<Block> {
        let mut blocks: Vec<Block> = self.blocks().collect();
        blocks.truncate(blocks.len().saturating_sub(self.unshown));
        blocks
    }

    /// The same user message without running and late results, which only the history that they
    /// were made for can hold.
    pub fn flattened(self) -> Self {
        if !self.json.contains(r#","status":""#) {
            return self;
        }
        let (kept, words) = background::flatten(self.blocks());
        let unshown = self.unshown.saturating_add(words.len());
        Self { json: Self::new(Role::User, kept.into_iter().chain(words)).json, unshown, ..self }
    }

    pub fn calls(&self) -> impl Iterator<Item = ToolUse> {
        raw_blocks(&self.json).into_iter().filter_map(ToolUse::of)
    }
}

/// Where the conversation stands behind the last message of a seal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub next: Next,
    /// Turns finished so far, in all epochs.
    pub turns: usize,
    /// Ids of server tool calls that have no result yet.
    pub open: Vec<String>,
}

impl Position {
    /// Whether the server has no call of its own to finish.
    pub fn is_settled(&self) -> bool {
        self.next != Next::Paused && self.open.is_empty()
    }
}

/// What has to come next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Next {
    /// Nothing: the turn is over.
    #[default]
    Rest,
    /// The results of the last reply's calls.
    Calls,
    /// The same history again, with nothing added.
    Paused,
    /// A user message, because a limit cut the last reply short.
    Cut,
    /// A user message, because the last reply of an unfinished turn was broken off or sent back, or
    /// was taken by a summary or by `retract`.
    Interrupted,
    /// The result of a call in the background. The model has finished for now, and the turn has not.
    Waiting,
}

pub(super) fn blocks(message: &str) -> impl Iterator<Item = Block> {
    raw_blocks(message).into_iter().map(Block::new)
}

/// The content blocks of a message, as JSON text.
pub(super) fn raw_blocks(message: &str) -> Vec<&str> {
    #[derive(Default, Deserialize)]
    struct Blocks<'a> {
        #[serde(borrow)]
        content: Vec<&'a RawValue>,
    }
    let Blocks { content } = serde_json::from_str(message).unwrap_or_default();
    content.into_iter().map(RawValue::get).collect()
}

/// A guess at the tokens of messages or blocks. The size of an image or a PDF says little about
/// its tokens, so each counts as the largest image does, until a reply has measured it.
pub(crate) fn estimate_tokens(json: &str) -> u64 {
    const MEDIA_TOKENS: u64 = 4_784;

    let mut pieces = json.split(r#"{"type":"base64","#);
    let text = |text: &str| text.len() as u64 / BYTES_PER_TOKEN;
    let media =
        |piece: &str| MEDIA_TOKENS + piece.split_once('}').map_or(0, |(_, rest)| text(rest));
    pieces.next().map_or(0, text) + pieces.map(media).sum::<u64>()
}
