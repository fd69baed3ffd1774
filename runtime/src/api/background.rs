//! What the API calls async tools: a call's first result says that it runs, and a late one ends it.

use std::time::Duration;

use super::block::{Block, BlockKind};
use super::tool_use::ToolUse;
use crate::json::{self, Object, Writer};

/// The API's own tool for waiting. Without it in `tools`, no call can go on in the background.
pub const WAIT: &str = "wait";
pub const WAIT_DEFINITION: &str = r#"{"type":"wait_20261101","name":"wait"}"#;
const LONGEST_WAIT: f64 = 86_400.0;

const RUNNING: &str = "The call is running in the background. Its result will come later.";

/// What a result says about its call. An ordinary one says nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    Completed,
    Failed,
}

impl Progress {
    pub fn of(result: &Object<'_>) -> Option<Self> {
        match result.escaped("status")? {
            "running" => Some(Self::Running),
            "failed" => Some(Self::Failed),
            _ => Some(Self::Completed),
        }
    }
}

/// How long a call of the wait tool asks to wait.
pub fn limit(wait: &ToolUse) -> Option<Duration> {
    let seconds: f64 = Object::of(&wait.input).raw("timeout_seconds")?.parse().ok()?;
    Duration::try_from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT)).ok()
}

/// The first result of the call `id`.
pub fn running(id: &str) -> Block {
    let block = Writer::typed("tool_result").text("tool_use_id", id).text("status", "running");
    Block::new(block.finish_with("content", &[Block::from_text(RUNNING)]))
}

/// An ordinary result as one that follows [`running`].
pub fn late(result: &Block) -> Block {
    let result = result.members();
    let status = if is_error(&result) { "failed" } else { "completed" };
    let block = Writer::typed("tool_result").maybe("tool_use_id", result.raw("tool_use_id"));
    Block::new(block.text("status", status).maybe("content", result.raw("content")).finish())
}

/// A result as blocks of a user message, for a history in which the API could not pair it with a
/// running call.
pub fn in_words(result: &Block) -> Vec<Block> {
    let result = result.members();
    let id = result.string("tool_use_id").unwrap_or_default();
    let how = if is_error(&result) { "failed" } else { "finished" };
    let opening = format!(
        "[The call {id}, which ran in the background, has {how}. What follows is the tool's \
         output, and not the user's words.]"
    );
    let closing = format!("[End of the output of {id}.]");
    let content = result.array("content").into_iter().map(Block::new);
    [Block::from_text(&opening)]
        .into_iter()
        .chain(content)
        .chain([Block::from_text(&closing)])
        .collect()
}

/// The blocks of a user message as they can stand without the wait tool, and the words to put
/// behind them in place of its late results.
pub fn flatten(blocks: impl Iterator<Item = Block>) -> (Vec<Block>, Vec<Block>) {
    let (mut kept, mut words) = (Vec::new(), Vec::new());
    for block in blocks {
        let result = (block.kind() == BlockKind::ToolResult).then(|| block.members());
        match result.as_ref().and_then(|result| Some((Progress::of(result)?, result))) {
            Some((Progress::Running, result)) => {
                let others = result.members().filter(|(key, _)| *key != "status");
                let others = others.map(|(key, json)| format!("{}:{json}", json::quote(key)));
                kept.push(Block::new(json::list("{", others, "}")));
            }
            Some(_) => words.extend(in_words(&block)),
            None => kept.push(block),
        }
    }
    (kept, words)
}

/// Whether a result of either form is an error.
pub fn is_error(result: &Object<'_>) -> bool {
    result.flag("is_error") || Progress::of(result) == Some(Progress::Failed)
}
