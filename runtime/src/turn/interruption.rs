//! Breaking off a reply, and keeping what it had said.

use super::sanitize::open_server_calls;
use crate::api::{Block, BlockKind, Response, StopReason};
use crate::error::ErrorKind;
use crate::state::State;
use crate::wire::{Failure, RequestSpec};

/// A call of `interrupt` that the run has not finished carrying out.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interruption {
    /// Whether it came without input, so that the turn ends.
    pub ends_turn: bool,
    /// Whether what was under way has been told to stop.
    pub is_signalled: bool,
}

/// The reply that an interrupted request comes to, if it has any text that can go back.
pub(super) fn salvage(
    state: &State,
    sent: &RequestSpec,
    mut failure: Failure,
) -> Result<Box<Response>, Failure> {
    let partial = failure.partial.as_ref().filter(|_| failure.error.kind() == ErrorKind::Cancelled);
    let blocks = partial.map(|partial| said(&partial.blocks)).unwrap_or_default();
    // Nothing may follow a call that the server has begun earlier, and has not finished.
    let open = open_server_calls(state.history.position().open.clone(), &sent.continued);
    let can_end = !blocks.is_empty() && open_server_calls(open, &blocks).is_empty();
    match failure.partial.take_if(|it| can_end && it.stop != StopReason::Refusal) {
        Some(partial) => Ok(Box::new(Response {
            blocks,
            stop: StopReason::Interrupted,
            mended: true,
            ..*partial
        })),
        None => Err(failure),
    }
}

/// The blocks up to the last text or result, without the calls that have none. There has to be text.
fn said(blocks: &[Block]) -> Vec<Block> {
    let is_text = |block: &Block| block.kind() == BlockKind::Text && !block.is_blank();
    let last = blocks.iter().rposition(|it| is_text(it) || it.kind().is_server_result());
    let last = last.filter(|_| blocks.iter().any(is_text));
    let blocks = last.and_then(|last| blocks.get(..=last)).unwrap_or_default();
    let open = open_server_calls(Vec::new(), blocks);
    let mut has_gap = false;
    let is_kept = |block: &&Block| {
        let is_unanswered = match block.kind() {
            BlockKind::ServerToolUse => {
                block.members().string("id").is_none_or(|id| open.contains(&id))
            }
            kind => kind == BlockKind::ToolUse,
        };
        has_gap |= is_unanswered;
        // Thinking is signed against all that stood ahead of it.
        !(is_unanswered || has_gap && block.kind().is_thinking())
    };
    blocks.iter().filter(is_kept).cloned().collect()
}
