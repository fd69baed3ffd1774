//! What of a reply goes back to the API, and what its blocks say about the conversation.

use std::collections::HashSet;

use crate::content::is_blank;
use crate::json::{self, Object};
use crate::transcript::{has_substance, is_thinking};

/// The blocks of a reply that can go back. Nothing else is ever done to a reply.
pub(super) fn fit_to_send(all: &[String]) -> Vec<String> {
    let blocks = without_cut_thinking(all);
    let handover = all.iter().rposition(|block| json::kind(block) == "fallback").unwrap_or(0);
    let unfinished = match handover {
        0 => HashSet::new(),
        _ => open_server_calls(Vec::new(), all).into_iter().collect(),
    };
    let is_kept = |(index, json): &(usize, &String)| match json::kind(json) {
        // What the model that declined had begun.
        "thinking" | "redacted_thinking" | "connector_text" | "tool_use" => *index >= handover,
        "server_tool_use" | "mcp_tool_use" if *index < handover => {
            Object::of(json).string("id").is_some_and(|id| !unfinished.contains(&id))
        }
        "text" => Object::of(json).escaped("text").is_some_and(|text| !text.is_empty()),
        "compaction" => Object::of(json).escaped("content") != Some(""),
        _ => true,
    };
    let kept: Vec<String> =
        blocks.iter().enumerate().filter(is_kept).map(|(_, json)| json.clone()).collect();
    if has_substance(&kept) { kept } else { Vec::new() }
}

/// Thinking that was cut off has no signature, and adjacent blocks stand or fall together.
fn without_cut_thinking(blocks: &[String]) -> &[String] {
    let is_cut = |json: &String| {
        json::kind(json) == "thinking"
            && Object::of(json).escaped("signature").is_none_or(str::is_empty)
    };
    if !blocks.last().is_some_and(is_cut) {
        return blocks;
    }
    let run = blocks.iter().rev().take_while(|json| is_thinking(json)).count();
    &blocks[..blocks.len() - run]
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

fn of_kind(blocks: &[String], wanted: fn(&str) -> bool) -> impl Iterator<Item = Object<'_>> {
    blocks.iter().filter(move |block| wanted(json::kind(block))).map(|block| Object::of(block))
}
