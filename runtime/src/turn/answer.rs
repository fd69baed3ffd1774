//! A complete response, and what it cost.

use super::plan::Plan;
use crate::error::Refusal;
use crate::json::{self, Object};
use crate::model::{Feature, Model, Tokens};
use crate::usage::{Line, Usage};

/// Categories of refusal that are billed even before any output. Whether `cryptanalysis` is
/// billed is not published, and a cost cap should err on the high side.
const BILLED_REFUSALS: [&str; 4] = ["bio", "frontier_llm", "reasoning_extraction", "cryptanalysis"];

/// How the input of a call begins if what the model wrote was not a JSON object.
pub(crate) const INVALID_INPUT: &str = r#"{"INVALID_JSON":"#;

#[derive(Clone, Debug, Default)]
pub(crate) struct Response {
    pub id: Option<String>,
    pub request_id: Option<String>,
    pub model: String,
    /// Content blocks, each one line of JSON.
    pub blocks: Vec<String>,
    /// Whether a block had to be repaired, so that it is not what the server holds.
    pub mended: bool,
    pub stop: String,
    pub refusal: Refusal,
    /// A token that makes a fallback cheaper, and whether the refused content can be continued.
    pub credit: Option<(String, bool)>,
    /// What became of a token that the request carried.
    pub credit_status: Option<String>,
    pub container: Option<String>,
    pub steps: Vec<Step>,
    pub fast: bool,
    pub us_only: bool,
    /// The path of each thinking block that the model was not shown, and why.
    pub dropped: Vec<(String, String)>,
    /// The path of each one that it was shown in spite of a mismatch.
    pub stale: Vec<String>,
    /// The type of each context edit, how many things it cleared, and their tokens.
    pub edits: Vec<(String, u64, u64)>,
    /// Why the cache missed, and by how many tokens.
    pub cache_miss: Option<(String, u64)>,
}

/// One sampling step of a request.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub kind: String,
    /// `None` for the model that was asked.
    pub model: Option<String>,
    pub tokens: Tokens,
}

/// One model declining, and the server passing the request to another.
#[derive(Debug)]
pub(super) struct Handover {
    pub from: String,
    pub to: String,
    pub category: Option<String>,
    before_output: bool,
}

impl Step {
    pub fn is_message(&self) -> bool {
        matches!(self.kind.as_str(), "message" | "fallback_message")
    }
}

impl Response {
    /// The size of the context behind this answer, and the part of it that is output.
    pub(super) fn context(&self) -> (u64, u64) {
        let last = self.steps.iter().rfind(|step| step.is_message()).map(|step| step.tokens);
        last.map_or((0, 0), |last| (last.prompt().saturating_add(last.output), last.output))
    }

    pub(super) fn is_from_fallback(&self) -> bool {
        self.steps.iter().any(|step| step.kind == "fallback_message")
    }

    pub(super) fn handovers(&self) -> Vec<Handover> {
        let (mut handovers, mut before_output) = (Vec::new(), true);
        for block in &self.blocks {
            let is_handover = json::kind(block) == "fallback";
            if is_handover {
                let block = Object::of(block);
                let model = |key| block.object(key).string("model").unwrap_or_default();
                let category = block.object("trigger").string("category");
                handovers.push(Handover {
                    from: model("from"),
                    to: model("to"),
                    category,
                    before_output,
                });
            }
            before_output = is_handover;
        }
        handovers
    }

    /// Prices each step at its own model.
    pub(super) fn usage(&self, asked: &Model, plan: &Plan, handovers: &[Handover]) -> Usage {
        let free = |category: &Option<String>| {
            !category.as_deref().is_some_and(|category| BILLED_REFUSALS.contains(&category))
        };
        let declined = handovers.iter().filter(|h| h.before_output && free(&h.category));
        let mut unbilled: Vec<&str> = declined.map(|handover| handover.from.as_str()).collect();
        let silent = || self.blocks.last().is_none_or(|block| json::kind(block) == "fallback");
        if self.stop == "refusal" && silent() && free(&self.refusal.category) {
            unbilled.push(&self.model);
        }

        let mut usage = Usage::default();
        usage.counts.requests = 1;
        for step in &self.steps {
            let name = step.model.as_deref().unwrap_or(&self.model);
            let model = match &step.model {
                Some(id) if id != asked.id() => plan.fallback(id).or_else(|| find(id)),
                _ => Some(*asked),
            };
            let cost = match step.is_message() && unbilled.contains(&name) {
                true => Some(0),
                false => model.and_then(|model| {
                    // A fallback inherits the speed only if it has it.
                    let fast = self.fast && model.has(Feature::Fast);
                    model.prices?.cost(&step.tokens, fast, self.us_only)
                }),
            };
            let name = if name.is_empty() { asked.id() } else { name };
            usage.add(&Usage::of(name, Line { tokens: step.tokens, cost }));
        }
        usage
    }
}

/// Looks up a model under the id that the API or a cloud gives it.
fn find(id: &str) -> Option<Model> {
    Model::find(&id.get(id.find("claude-")?..)?.replace('@', "-"))
}
