//! Messages as they stand in a history other than the one that they were sealed in.

use super::announced::Notice;
use super::message::{Message, blocks};
use super::role::Role;
use crate::api::{Block, BlockKind, has_substance};
use crate::json;

const NO_MEDIA: &str = "[An image or a document stood here. It can no longer be shown.]";

/// A kept message as it stands behind a summary that the API did not sign. Its thinking would fail
/// the prefix check, and its tool changes and searches could name tools that the summary swallowed,
/// as its late results could name calls.
pub(super) fn strip(role: Role, message: Message) -> Option<Message> {
    match role {
        Role::System => None,
        Role::User => Some(Message { marked: false, ..without_references(message.flattened()) }),
        Role::Assistant => {
            let all: Vec<Block> = blocks(&message.json).collect();
            let found: Vec<_> = all.iter().flat_map(Block::found_tools).map(Notice::Add).collect();
            let notices = message.notices.into_iter().filter(|it| !found.contains(it)).collect();
            let kept: Vec<Block> = all.into_iter().filter_map(unbound).collect();
            has_substance(&kept).then(|| Message {
                notices,
                unshown: message.unshown,
                ..Message::new(role, kept)
            })
        }
    }
}

/// A user message whose results name in words the tools that they have loaded. Only an imported one has any.
pub(super) fn without_references(message: Message) -> Message {
    if !message.json.contains(r#"{"type":"tool_reference","#) {
        return message;
    }
    let in_words = |block: Block| match block.referenced_tool() {
        Some(name) => Block::from_text(&format!("[The tool `{name}`.]")),
        None => block,
    };
    let blocks = message.blocks().map(|block| map_content(block, in_words));
    Message { json: Message::new(Role::User, blocks).json, ..message }
}

/// Changes each block of a result.
fn map_content(block: Block, change: impl Fn(Block) -> Block) -> Block {
    let mut members = block.members();
    let content = members.array("content");
    if block.kind() != BlockKind::ToolResult || content.is_empty() {
        return block;
    }
    let content = json::array(content.into_iter().map(Block::new).map(change));
    members.set("content", &content);
    Block::new(members.to_json())
}

/// A block as any model can read it under any prefix.
pub(super) fn plain(block: Block) -> Option<Block> {
    match block.kind() {
        BlockKind::Compaction => block.members().string("content").map(|it| Block::from_text(&it)),
        _ => unbound(block),
    }
}

/// A block without images and documents, and without citations of them.
pub(super) fn without_media(block: Block) -> Block {
    match block.kind() {
        BlockKind::Media => Block::from_text(NO_MEDIA),
        BlockKind::ToolResult => map_content(block, without_media),
        _ => block.text().map_or(block, |text| Block::from_text(&text)),
    }
}

/// A block without what ties it to the messages ahead of it. A search stays, and finds nothing.
fn unbound(block: Block) -> Option<Block> {
    if block.found_tools().next().is_none() {
        return (!block.kind().is_thinking()).then_some(block);
    }
    let mut members = block.members();
    let mut content = members.object("content");
    content.set("tool_references", "[]");
    let content = content.to_json();
    members.set("content", &content);
    Some(Block::new(members.to_json()))
}
