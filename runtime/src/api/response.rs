//! A response, whole or as far as it came.

use super::block::{Block, BlockKind};
use super::refusal::Refusal;
use super::stop::StopReason;
use super::tokens::Tokens;

#[derive(Clone, Debug, Default)]
pub(crate) struct Response {
    pub id: Option<String>,
    pub request_id: Option<String>,
    pub model: String,
    pub blocks: Vec<Block>,
    /// Whether a block had to be repaired or the stream lacked its end, so that the server may hold
    /// something else.
    pub mended: bool,
    /// Whether the stream had content that fitted no block.
    pub has_lost_content: bool,
    pub stop: StopReason,
    pub refusal: Refusal,
    pub credit: Option<Credit>,
    /// What became of a credit that the request carried.
    pub credit_status: Option<String>,
    pub container: Option<String>,
    pub steps: Vec<Step>,
    pub fast: bool,
    pub us_only: bool,
    /// Whether it is the result of an item in a batch.
    pub is_batched: bool,
    /// The path of each thinking block that the model was not shown, and why.
    pub dropped: Vec<(String, String)>,
    /// The path of each one that it was shown in spite of a mismatch.
    pub stale: Vec<String>,
    pub edits: Vec<ContextEdit>,
    /// Why the cache missed, and by how many tokens.
    pub cache_miss: Option<(String, u64)>,
}

/// What comes with a refusal to make a fallback cheaper.
#[derive(Clone, Debug)]
pub(crate) struct Credit {
    pub token: String,
    /// Whether the other model may continue the refused content.
    pub continues: bool,
}

/// Something that the server cleared from what the model saw.
#[derive(Clone, Debug)]
pub(crate) struct ContextEdit {
    pub name: String,
    pub cleared: u64,
    pub tokens: u64,
}

/// One sampling step of a request.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub kind: StepKind,
    /// `None` for the model that was asked.
    pub model: Option<String>,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepKind {
    Message,
    FallbackMessage,
    /// Work on the side, such as a compaction.
    Other,
}

/// One model declining, and the server passing the request to another.
#[derive(Debug)]
pub(crate) struct Handover {
    pub from: String,
    pub to: String,
    pub category: Option<String>,
    pub before_output: bool,
}

impl Step {
    pub fn is_message(&self) -> bool {
        self.kind != StepKind::Other
    }
}

impl Response {
    /// The size of the context behind this response, and the part of it that is output.
    pub fn context(&self) -> (u64, u64) {
        let last = self.steps.iter().rfind(|step| step.is_message()).map(|step| step.tokens);
        last.map_or((0, 0), |last| (last.prompt().saturating_add(last.output), last.output))
    }

    pub fn is_from_fallback(&self) -> bool {
        self.steps.iter().any(|step| step.kind == StepKind::FallbackMessage)
    }

    pub fn handovers(&self) -> Vec<Handover> {
        let (mut handovers, mut before_output) = (Vec::new(), true);
        for block in &self.blocks {
            let is_handover = block.kind() == BlockKind::Fallback;
            if is_handover {
                let block = block.members();
                let model = |key| block.object(key).string("model").unwrap_or_default();
                let (from, to) = (model("from"), model("to"));
                let category = block.object("trigger").string("category");
                handovers.push(Handover { from, to, category, before_output });
            }
            before_output = is_handover;
        }
        handovers
    }
}
