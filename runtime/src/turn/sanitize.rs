//! What of a reply goes back to the API, and what its blocks say about the conversation.

use std::collections::HashSet;

use crate::api::{Block, BlockKind, has_substance};

/// The blocks of a reply that can go back. `signs` is whether the server signs thinking at all.
pub(super) fn fit_to_send(all: &[Block], signs: bool) -> Vec<Block> {
    use BlockKind::{
        Compaction, ConnectorText, Media, RedactedThinking, ServerToolUse, Text, Thinking,
        ToolResult, ToolUse,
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
        // Only a user may send these.
        Media | BlockKind::SearchResult | ToolResult => false,
        _ => true,
    };
    let numbered: Vec<_> = all.iter().enumerate().collect();
    // Thinking that was cut off has no signature, and adjacent blocks stand or fall together.
    let runs = numbered.chunk_by(|(_, a), (_, b)| a.kind().is_thinking() == b.kind().is_thinking());
    let is_cut =
        |(index, block): &(usize, &Block)| (signs || index + 1 == all.len()) && is_unsigned(block);
    let kept = runs.filter(|run| !run.iter().any(is_cut)).flatten().filter(|it| is_kept(it));
    let kept: Vec<Block> = kept.map(|(_, block)| (*block).clone()).collect();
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
    fit_to_send(&blocks, true)
}

fn is_unsigned(block: &Block) -> bool {
    let key = match block.kind() {
        BlockKind::Thinking => "signature",
        BlockKind::RedactedThinking => "data",
        _ => return false,
    };
    block.members().escaped(key).is_none_or(str::is_empty)
}

/// Whether a result in `blocks` answers a call of the server's that is neither `open` nor among them.
pub(super) fn has_stray_result(mut open: Vec<String>, blocks: &[Block]) -> bool {
    open.extend(blocks.iter().filter(|it| it.kind() == BlockKind::ServerToolUse).filter_map(id));
    let open: HashSet<String> = open.into_iter().collect();
    let results = blocks.iter().filter(|block| block.kind().is_server_result());
    results.filter_map(|it| it.members().string("tool_use_id")).any(|id| !open.contains(&id))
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
