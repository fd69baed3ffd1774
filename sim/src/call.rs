//! One call of the Messages API, as the checks and the reply see it.

use std::collections::HashMap;

use super::conversation::Conversation;
use super::json::Json;
use super::models::{self, Model};
use super::platform::Platform;
use super::rejection::{Checked, Rejection};

#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) conversation: &'a Conversation<'a>,
    pub(crate) body: &'a Json<'a>,
    pub(crate) model: Model,
    pub(crate) betas: &'a [String],
    /// Sent under the previous API version, which is more lenient.
    pub(crate) old_version: bool,
    /// Sent to `count_tokens`.
    pub(crate) counting: bool,
    /// An item of a batch.
    pub(crate) is_batched: bool,
    /// How many leading messages come from a thread and not from the request.
    pub(crate) inherited: usize,
}

/// What a test has changed about the API.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) platform: Platform,
    pub(crate) models: HashMap<String, Model>,
    pub(crate) betas: Vec<String>,
    pub(crate) fields: Vec<String>,
    pub(crate) context_window: Option<u64>,
    pub(crate) max_body: Option<usize>,
    pub(crate) compaction_trigger: Option<u64>,
    pub(crate) trust_signatures: bool,
}

impl Settings {
    pub(crate) fn model(&self, id: &str) -> Checked<Model> {
        let model = self.models.get(id).copied().or_else(|| self.platform.model(id));
        let model = model.map(|model| self.platform.restrict(model));
        model.ok_or_else(|| Rejection::new(404, format!("model: {id}")))
    }
}

impl<'a> Call<'a> {
    pub(crate) fn beta(&self, name: &str) -> bool {
        self.betas.iter().any(|beta| beta == name)
    }

    pub(crate) fn any_beta(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.beta(name))
    }

    /// `thinking.type`, or what its absence means on this model.
    pub(crate) fn thinking(&self) -> &'a str {
        let unasked = if self.model.has(models::THINKS_UNASKED) { "adaptive" } else { "disabled" };
        self.body["thinking"]["type"].as_str().unwrap_or(unasked)
    }

    pub(crate) fn thinks(&self) -> bool {
        matches!(self.thinking(), "adaptive" | "enabled")
    }

    pub(crate) fn forces_tool(&self) -> bool {
        matches!(self.body["tool_choice"].kind(), "any" | "tool")
    }

    pub(crate) fn has_schema(&self) -> bool {
        self.body["output_config"]["format"].is_set()
            || self.conversation.tools.iter().any(|tool| tool.json["strict"].is_true())
    }

    pub(crate) fn streams(&self) -> bool {
        self.body["stream"].is_true()
    }

    /// The top-level effort.
    pub(crate) fn effort(&self) -> Option<&'a str> {
        self.body["output_config"]["effort"].as_str().or(self.model.default_effort())
    }

    pub(crate) fn is_fast(&self) -> bool {
        self.body["speed"].text() == "fast" && self.model.has(models::FAST | models::FAST_WITH_BETA)
    }
}
