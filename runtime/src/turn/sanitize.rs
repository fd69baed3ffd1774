//! What of a reply goes back to the API, and what its blocks say about the conversation.

use std::collections::HashSet;

use crate::api::{Block, BlockKind, has_substance};

/// The blocks of a reply that can go back. Nothing else is ever done to a reply.
pub(super) fn fit_to_send(all: &[Block]) -> Vec<Block> {
    use BlockKind::{
        Compaction, ConnectorText, RedactedThinking, ServerToolUse, Text, Thinking, ToolUse,
    };

    let handover = all.iter().rposition(|block| block.kind() == BlockKind::Fallback).unwrap_or(0);
    let unfinished = match handover {
        0 => HashSet::new(),
        _ => open_server_calls(Vec::new(), all).into_iter().collect(),
    };
    let is_kept = |(index, block): &(usize, &Block)| match block.kind() {
        // What the model that declined had begun.
        Thinking | RedactedThinking | ConnectorText | ToolUse => *index >= handover,
        ServerToolUse if *index < handover => id(block).is_some_and(|id| !unfinished.contains(&id)),
        Text => block.members().escaped("text").is_some_and(|text| !text.is_empty()),
        Compaction => block.members().escaped("content") != Some(""),
        _ => true,
    };
    let kept = without_cut_thinking(all).iter().enumerate().filter(is_kept);
    let kept: Vec<Block> = kept.map(|(_, block)| block.clone()).collect();
    if has_substance(&kept) { kept } else { Vec::new() }
}

/// Refused content in the form that a credit lets another model continue: without unanswered
/// calls, and without whitespace at its end.
pub(super) fn continuable(refused: &[Block]) -> Vec<Block> {
    let open = open_server_calls(Vec::new(), refused);
    let is_unanswered = |block: &Block| {
        block.kind() == BlockKind::ToolUse || id(block).is_some_and(|id| open.contains(&id))
    };
    let mut blocks: Vec<Block> = refused.iter().filter(|it| !is_unanswered(it)).cloned().collect();
    if let Some(last) = blocks.last_mut()
        && let Some(text) = last.text().filter(|text| text.trim_end() != text)
    {
        *last = Block::from_text(text.trim_end());
    }
    fit_to_send(&blocks)
}

/// Thinking that was cut off has no signature, and adjacent blocks stand or fall together.
fn without_cut_thinking(blocks: &[Block]) -> &[Block] {
    let is_cut = |block: &Block| {
        block.kind() == BlockKind::Thinking
            && block.members().escaped("signature").is_none_or(str::is_empty)
    };
    if !blocks.last().is_some_and(is_cut) {
        return blocks;
    }
    let run = blocks.iter().rev().take_while(|block| block.kind().is_thinking()).count();
    &blocks[..blocks.len() - run]
}

/// The last block that holds a summary, and its text.
pub(super) fn summary_in(blocks: &[Block]) -> Option<(&Block, String)> {
    blocks.iter().rev().find_map(|block| Some((block, block.summary()?)))
}

/// The ids of the server's calls that have no result behind `blocks`.
pub(super) fn open_server_calls(mut open: Vec<String>, blocks: &[Block]) -> Vec<String> {
    open.extend(blocks.iter().filter(|it| it.kind() == BlockKind::ServerToolUse).filter_map(id));
    if !open.is_empty() {
        let results = blocks.iter().filter_map(|block| block.members().string("tool_use_id"));
        let answered: HashSet<String> = results.collect();
        open.retain(|id| !answered.contains(id));
    }
    open
}

fn id(block: &Block) -> Option<String> {
    block.members().string("id")
}
