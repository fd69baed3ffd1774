//! What there is to show of a reply while it arrives.

use super::partial::Partial;
use crate::agent::declaration::Declaration;
use crate::api::{Block, BlockKind};
use crate::json::{self, Object};

/// A piece of a reply, for people to see.
#[derive(Debug)]
pub(crate) enum Delta {
    Text(String),
    Thinking(String),
    Progress(String),
    /// The block at `index` is a call of a tool that the client runs.
    Call {
        index: usize,
        id: String,
        name: String,
    },
    /// More of the arguments of that call.
    Input {
        index: usize,
        json: String,
    },
    /// A whole block that has more to tell than its pieces: citations, or the work of a server tool.
    Completed(Block),
    /// The server has begun a summary.
    Compacting,
    /// The pieces so far do not count.
    Restart,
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
            Some("titles") => Self::Titles,
            _ if declaration.thinks_in_updates() => Self::Updates,
            _ => Self::Thinking,
        }
    }
}

/// `block` has begun, as the one at `index`.
pub(super) fn begun(block: &Partial, index: usize) -> Option<Delta> {
    match block.kind {
        BlockKind::ToolUse => {
            let call = Object::of(&block.start);
            let [id, name] = ["id", "name"].map(|key| call.string(key).unwrap_or_default());
            Some(Delta::Call { index, id, name })
        }
        BlockKind::Compaction => Some(Delta::Compacting),
        _ => None,
    }
}

/// Adds what is new in `block`, which may now be `complete`, to `deltas`.
pub(super) fn grown(
    block: &mut Partial,
    index: usize,
    complete: bool,
    display: ThinkingDisplay,
    deltas: &mut Vec<Delta>,
) {
    let closes = complete && !std::mem::replace(&mut block.is_closed, true);
    deltas.extend(match (block.kind, display) {
        (BlockKind::Text, _) => unshown(block, complete).map(Delta::Text),
        (BlockKind::Thinking, ThinkingDisplay::Thinking) => {
            unshown(block, complete).map(Delta::Thinking)
        }
        (BlockKind::Thinking, _) if complete || display == ThinkingDisplay::Titles => {
            unshown(block, complete).map(Delta::Progress)
        }
        // A call may come whole, and one without arguments has no pieces.
        (BlockKind::ToolUse, _) if closes && block.escaped.is_empty() => {
            let json = Object::of(&block.start).raw("input").unwrap_or("{}").to_owned();
            Some(Delta::Input { index, json })
        }
        (BlockKind::ToolUse, _) => {
            unshown(block, complete).map(|json| Delta::Input { index, json })
        }
        _ => None,
    });
    let has_more = |block: &Partial| match block.kind {
        BlockKind::Text => block.is_cited(),
        kind => kind == BlockKind::ServerToolUse || kind.is_server_result(),
    };
    deltas.extend((closes && has_more(block)).then(|| Delta::Completed(Block::new(block.json()))));
}

fn unshown(block: &mut Partial, complete: bool) -> Option<String> {
    let new = &block.escaped[block.shown..];
    let new = if complete { new } else { json::without_open_surrogate(new) };
    block.shown += new.len();
    (!new.is_empty()).then(|| json::unescape(new))
}
