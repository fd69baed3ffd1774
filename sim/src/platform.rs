//! What each platform takes. Kept apart from the library's table, so that one can catch the other.
//! Whatever is not documented to be missing is allowed.

use super::betas;
use super::models::{self, Model};

/// A place that serves Claude, for [`Simulator::platform`](super::Simulator::platform).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Platform {
    /// The Claude API.
    #[default]
    Claude,
    /// Claude Platform on AWS.
    ClaudeOnAws,
    /// Microsoft Foundry, with deployments that Anthropic hosts.
    Foundry,
    /// Microsoft Foundry, with deployments that Azure hosts.
    FoundryOnAzure,
    /// Google Vertex AI.
    Vertex,
    /// The runtime endpoint of Amazon Bedrock.
    Bedrock,
    /// The Mantle endpoint of Amazon Bedrock.
    BedrockMantle,
}

use Platform::*;

impl Platform {
    /// Every platform.
    pub const ALL: &'static [Self] =
        &[Claude, ClaudeOnAws, Foundry, FoundryOnAzure, Vertex, Bedrock, BedrockMantle];

    pub(crate) fn is_bedrock(self) -> bool {
        matches!(self, Bedrock | BedrockMantle)
    }

    pub(crate) fn is_foundry(self) -> bool {
        matches!(self, Foundry | FoundryOnAzure)
    }

    /// Whether Anthropic runs its whole API here.
    pub(crate) fn is_first_party(self) -> bool {
        matches!(self, Claude | ClaudeOnAws)
    }

    /// The model that goes by `id` here.
    pub(crate) fn model(self, id: &str) -> Option<Model> {
        let model = match self {
            Claude | ClaudeOnAws => Model::find(id)?,
            Vertex => Model::find(&id.replace('@', "-"))?,
            BedrockMantle => Model::find(id.strip_prefix("anthropic.")?)?,
            Bedrock => Model::find(id.split_once(".anthropic.")?.1.split("-v1").next()?)?,
            Foundry | FoundryOnAzure => match id.strip_suffix("-fast") {
                Some(id @ ("claude-opus-5-5" | "claude-fable-5-2" | "claude-mythos-5-2")) => {
                    Model::find(id)?
                }
                _ => Model::find(id)?,
            },
        };
        let is_missing = match self {
            ClaudeOnAws => model.is(&["mythos-5-2"]),
            FoundryOnAzure => model.is(&["opus-5-6"]) || matches!(model.line(), "fable" | "mythos"),
            BedrockMantle => model.is(&["opus-5-6", "sonnet-5-6", "fable-5-2", "mythos-5-2"]),
            _ => false,
        };
        (!is_missing).then_some(model)
    }

    /// What is left of `model` here.
    pub(crate) fn restrict(self, model: Model) -> Model {
        let older_mythos = model.is(&["mythos-5", "mythos-5-1"]);
        let is_5_2 = model.is(&["fable-5-2", "mythos-5-2"]);
        let moves_effort = match self {
            ClaudeOnAws => model.line() != "mythos",
            BedrockMantle => model.is(&["opus-5-5", "fable-5-1", "mythos-5-1"]),
            Bedrock => is_5_2 || model.is(&["opus-5-6", "sonnet-5-6", "opus-5-5", "fable-5-1"]),
            _ => true,
        };
        let has_speed = self == Claude || self == Vertex && is_5_2;
        model
            .without(!moves_effort, models::MESSAGE_EFFORT)
            .without(!has_speed, models::FAST | models::FAST_WITH_BETA | models::FAST_IGNORED)
            .without(self == Bedrock && older_mythos, models::SYSTEM)
            .without(self.is_bedrock(), models::TASK_BUDGET)
    }

    pub(crate) fn takes_beta(self, beta: &str, model: Model) -> bool {
        match beta {
            betas::INLINE_TOOLS | betas::THREADS => self.is_first_party() || self.is_foundry(),
            betas::TOOL_CHANGES => self != Bedrock,
            betas::TASK_BUDGET => !self.is_bedrock(),
            betas::FALLBACK | betas::FALLBACK_LIST => self.is_first_party(),
            betas::BINDING => self != Bedrock || !model.is(&["opus-4-6", "sonnet-4-6"]),
            betas::COMPACT_ON_DEMAND => self != BedrockMantle || !model.is(&["mythos-5-1"]),
            _ if betas::MCP.contains(&beta) => self.is_first_party() || self.is_foundry(),
            _ => true,
        }
    }

    pub(crate) fn takes_field(self, field: &str) -> bool {
        match field {
            "diagnostics" => self.is_first_party() || self.is_foundry(),
            "speed" => !self.is_foundry(),
            _ => true,
        }
    }

    /// Whether it runs the server tool of this `type`.
    pub(crate) fn runs(self, kind: &str) -> bool {
        let family = kind.trim_end_matches(|it: char| it.is_ascii_digit() || it == '_');
        match (self, family) {
            (Claude | ClaudeOnAws, _) => true,
            (_, "advisor") => false,
            (Foundry, _) | (FoundryOnAzure, "mcp_toolset") => true,
            (Vertex | FoundryOnAzure, "web_search") => kind == "web_search_20250305",
            (FoundryOnAzure, "web_fetch") => kind == "web_fetch_20250910",
            (_, other) => {
                !matches!(other, "web_search" | "web_fetch" | "code_execution" | "mcp_toolset")
            }
        }
    }

    pub(crate) fn has_files(self) -> bool {
        self.is_first_party() || self == Foundry
    }

    pub(crate) fn max_body(self) -> usize {
        match self {
            Vertex => 30 << 20,
            Bedrock | BedrockMantle => 20 << 20,
            _ => 128 << 20,
        }
    }
}
