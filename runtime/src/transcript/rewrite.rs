//! Messages as they stand in a history other than the one that they were sealed in.

use super::announced::Notice;
use super::message::{Message, blocks, has_substance, is_thinking, text_of};
use super::view::Role;
use crate::content::text_block;
use crate::json::{self, Object};

const NO_MEDIA: &str = "[An image or a document stood here. It can no longer be shown.]";

/// A kept message as it stands behind a summary that the API did not sign. Its thinking would fail
/// the prefix check, and its tool changes and searches could name tools that the summary swallowed.
pub(super) fn strip(role: Role, message: Message) -> Option<Message> {
    match role {
        Role::System => None,
        Role::User => Some(Message { marked: false, ..message }),
        Role::Assistant => {
            let all = blocks(&message.json);
            let found: Vec<Notice> = found_tools(&all).map(Notice::Add).collect();
            let notices = message.notices.into_iter().filter(|it| !found.contains(it)).collect();
            let kept: Vec<String> = all.into_iter().filter_map(unbound).collect();
            has_substance(&kept).then(|| Message { notices, ..Message::new(role, kept) })
        }
    }
}

/// A block as any model can read it under any prefix.
pub(super) fn plain(block: &str) -> Option<String> {
    match json::kind(block) {
        "compaction" => Object::of(block).string("content").map(|summary| text_block(&summary)),
        _ => unbound(block),
    }
}

/// A block without images and documents, and without citations of them.
pub(super) fn without_media(json: &str) -> String {
    let mut block = Object::of(json);
    match block.kind() {
        "image" | "document" => text_block(NO_MEDIA),
        "tool_result" if !block.array("content").is_empty() => {
            let content = json::array(block.array("content").into_iter().map(without_media));
            block.set("content", &content);
            block.to_json()
        }
        _ => text_of(&block).map_or_else(|| json.to_owned(), |text| text_block(&text)),
    }
}

/// The names of the tools that a search has loaded.
pub(crate) fn found_tools(blocks: &[impl AsRef<str>]) -> impl Iterator<Item = String> {
    let results = blocks.iter().map(AsRef::as_ref).filter(|block| is_search_result(block));
    results
        .flat_map(|result| Object::of(result).object("content").objects("tool_references"))
        .filter_map(|reference| reference.string("tool_name"))
}

/// A block without what ties it to the messages ahead of it. A search stays, and finds nothing.
fn unbound(json: &str) -> Option<String> {
    if found_tools(&[json]).next().is_none() {
        return (!is_thinking(json)).then(|| json.to_owned());
    }
    let mut block = Object::of(json);
    let mut content = block.object("content");
    content.set("tool_references", "[]");
    let content = content.to_json();
    block.set("content", &content);
    Some(block.to_json())
}

fn is_search_result(block: &str) -> bool {
    json::kind(block) == "tool_search_tool_result"
}
