//! What of a reply goes back to the API, and what its blocks say about the conversation.

use std::collections::HashSet;

use crate::content::is_blank;
use crate::json::{self, Object};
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
    of_kind(blocks, |kind| kind == "compaction")
        .filter(|block| block.string("content").is_some_and(|summary| !is_blank(&summary)))
        .last()
}

/// The ids of the server's calls that have no result behind `blocks`.
pub(super) fn open_server_calls(mut open: Vec<String>, blocks: &[String]) -> Vec<String> {
    let calls = of_kind(blocks, |kind| matches!(kind, "server_tool_use" | "mcp_tool_use"));
    open.extend(calls.filter_map(|call| call.string("id")));
    if !open.is_empty() {
        let results = of_kind(blocks, |_| true).filter_map(|block| block.string("tool_use_id"));
        let answered: HashSet<String> = results.collect();
        open.retain(|id| !answered.contains(id));
    }
    open
}

/// The names of the tools that a search has loaded.
pub(super) fn found_tools(blocks: &[String]) -> impl Iterator<Item = String> {
    of_kind(blocks, |kind| kind == "tool_search_tool_result")
        .flat_map(|result| result.object("content").objects("tool_references"))
        .filter_map(|reference| reference.string("tool_name"))
}

fn of_kind(blocks: &[String], wanted: fn(&str) -> bool) -> impl Iterator<Item = Object<'_>> {
    blocks.iter().filter(move |block| wanted(json::kind(block))).map(|block| Object::of(block))
}
