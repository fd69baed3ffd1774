//! What of a reply goes back to the API, and what its blocks say about the conversation.

use std::collections::HashSet;

use crate::content::is_blank;
use crate::json::Object;
use crate::transcript::{is_thinking, text_of};

/// The blocks of a reply that can go back. Nothing else is ever done to a reply.
pub(super) fn fit_to_send(all: &[String]) -> Vec<String> {
    let blocks: Vec<Object<'_>> = all.iter().map(|json| Object::of(json)).collect();
    let handover = blocks.iter().rposition(|block| block.kind() == "fallback").unwrap_or(0);
    let answered: HashSet<&str> = blocks.iter().filter_map(|b| b.escaped("tool_use_id")).collect();
    let mut keep: Vec<bool> = Vec::with_capacity(blocks.len());
    for (index, block) in blocks.iter().enumerate() {
        keep.push(match block.kind() {
            // What the model that declined had begun.
            "thinking" | "redacted_thinking" | "connector_text" | "tool_use"
                if index < handover =>
            {
                false
            }
            "server_tool_use" | "mcp_tool_use" if index < handover => {
                block.escaped("id").is_some_and(|id| answered.contains(id))
            }
            "text" => block.escaped("text").is_some_and(|text| !text.is_empty()),
            "compaction" => block.escaped("content") != Some(""),
            _ => true,
        });
    }
    // Thinking that was cut off has no signature, and adjacent blocks stand or fall together.
    if blocks.last().is_some_and(|block| {
        block.kind() == "thinking" && block.escaped("signature").is_none_or(str::is_empty)
    }) {
        let run = blocks.iter().rev().take_while(|block| is_thinking(block)).count();
        keep.truncate(blocks.len() - run);
    }
    let kept = || all.iter().zip(&blocks).zip(&keep).filter(|(_, keep)| **keep).map(|(b, _)| b);
    if kept().all(|(_, block)| text_of(block).is_some_and(|text| is_blank(&text))) {
        return Vec::new();
    }
    kept().map(|(json, _)| json.clone()).collect()
}

/// The last compaction block that holds a summary.
pub(super) fn summary_in(blocks: &[String]) -> Option<Object<'_>> {
    blocks.iter().rev().map(|json| Object::of(json)).find(|block| {
        block.kind() == "compaction" && block.string("content").is_some_and(|s| !is_blank(&s))
    })
}

/// The ids of the server's calls that have no result behind `blocks`.
pub(super) fn open_server_calls(mut open: Vec<String>, blocks: &[Object<'_>]) -> Vec<String> {
    let calls = blocks.iter().filter(|b| matches!(b.kind(), "server_tool_use" | "mcp_tool_use"));
    open.extend(calls.filter_map(|block| block.string("id")));
    let answered: HashSet<String> = blocks.iter().filter_map(|b| b.string("tool_use_id")).collect();
    open.retain(|id| !answered.contains(id));
    open
}

/// The names of the tools that a search has loaded.
pub(super) fn found_tools(block: &Object<'_>) -> Vec<String> {
    if block.kind() != "tool_search_tool_result" {
        return Vec::new();
    }
    let references = block.object("content").objects("tool_references");
    references.filter_map(|reference| reference.string("tool_name")).collect()
}
