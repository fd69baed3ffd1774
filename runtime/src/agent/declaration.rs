//! An agent's declaration as plain constant data. Only the macros write these types.

#![allow(missing_docs)]

use std::time::Duration;

use super::arguments::Spec;
use super::client_tool::ClientTool;
use super::server::ServerTool;
use crate::model::{Level, Model, StrictLimits};

/// Everything that `#[agent]` or `session!` was told. `None` is a key that was left out.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    /// The struct's name, or `session`.
    pub name: &'static str,
    /// That of `name = …`, which its sessions are stored with.
    pub stored_name: Option<&'static str>,
    /// The one that a session starts on.
    pub model: Model,
    /// The entries of `model(…)`, which begin with that one. `model = …` has none.
    pub models: &'static [NamedModel],
    pub system: &'static str,
    /// The slots of `context(…)`, and then those of `situation(…)`.
    pub texts: &'static [TextSlot],
    pub has_hooks: bool,
    /// Whether a reply is shown only once `review` has accepted it.
    pub holds_text: bool,
    /// In wire order, without the entries that `#[cfg]` removed.
    pub tools: &'static [ToolDecl],
    /// The starting level.
    pub effort: Option<Level>,
    /// The other levels that the session may move to.
    pub allow: &'static [Level],
    pub modes: &'static [ModeSpec],
    pub remind: Option<&'static str>,
    pub thinking: Thinking,
    /// `omitted`, `summarized`, `updates` or `titles`.
    pub display: Option<&'static str>,
    pub max_tokens: Option<u32>,
    pub max_rounds: Option<u32>,
    pub max_result_bytes: Option<usize>,
    pub max_parallel_calls: Option<usize>,
    pub cache: Cache,
    pub on_mismatch: OnMismatch,
    pub on_drift: OnDrift,
    pub compact: Option<Compact>,
    pub clear_tool_uses: Option<ClearToolUses>,
    pub clear_thinking: Option<ClearThinking>,
    pub task_budget: Option<u32>,
    pub speed: Speed,
    pub threads: bool,
    pub fallback: Fallback,
    pub betas: &'static [&'static str],
    /// The text of a JSON object whose fields are added to each request.
    pub extra: Option<&'static str>,
}

impl Declaration {
    /// The same as if it named only `model`.
    pub(crate) const fn for_model(&self, model: Model) -> Self {
        Self { model, models: &[], ..*self }
    }

    /// Whether the text of thinking blocks is status lines. With thinking off, there is no other.
    pub(crate) fn thinks_in_updates(&self) -> bool {
        matches!(self.display, Some("updates" | "titles")) || self.thinking == Thinking::Off
    }

    pub(crate) fn has_background(&self) -> bool {
        self.tools.iter().any(|tool| tool.background)
    }

    /// The limits on strict schemas that its models and its named fallbacks all meet.
    pub(crate) const fn strict_limits(&self) -> StrictLimits {
        let (mut limits, mut models) = (self.model.strict, self.models);
        while let [NamedModel { model, .. }, others @ ..] = models {
            if model.strict.tools < limits.tools {
                limits = model.strict;
            }
            models = others;
        }
        let Fallback::To(mut rest) = self.fallback else { return limits };
        while let [fallback, others @ ..] = rest {
            if fallback.strict.tools < limits.tools {
                limits = fallback.strict;
            }
            rest = others;
        }
        limits
    }

    /// The limit for one request: as declared, or a default that leaves room beside a thinking budget.
    #[must_use]
    pub const fn max_tokens(&self) -> u32 {
        const ANSWER: u32 = 8_192;

        if let Some(declared) = self.max_tokens {
            return declared;
        }
        // Some servers refuse a request whose prompt and limit together exceed the context.
        let mut tokens = match (self.model.is_compatible(), self.model.context_window.div_ceil(4)) {
            (false, _) => 64_000,
            (true, quarter @ ..ANSWER) => quarter,
            (true, _) => ANSWER,
        };
        if let Thinking::Budget(budget) = self.thinking
            && tokens < budget.saturating_add(ANSWER)
        {
            tokens = budget.saturating_add(ANSWER);
        }
        if tokens < self.model.max_output { tokens } else { self.model.max_output }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct NamedModel {
    /// The field of `MODELS`.
    pub name: &'static str,
    pub model: Model,
}

#[derive(Clone, Copy, Debug)]
pub struct TextSlot {
    pub name: &'static str,
    /// Whether it is `context`, whose first value goes into the prefix.
    pub is_shared: bool,
}

/// One entry of `tools(…)`.
#[derive(Clone, Copy, Debug)]
pub struct ToolDecl {
    /// The field of `TOOLS`, and the name that `unlocks` and modes use.
    pub key: &'static str,
    pub kind: Kind,
    pub deferred: bool,
    pub searchable: bool,
    pub unlocks: &'static [&'static str],
    pub approve: bool,
    pub serial: bool,
    pub idempotent: bool,
    pub strict: bool,
    pub untrusted: bool,
    pub outbound: bool,
    pub eager: bool,
    pub background: bool,
    pub timeout: Option<Duration>,
    pub max_result_bytes: Option<usize>,
    /// The mode that a successful call enters.
    pub enters: Option<&'static str>,
}

impl ToolDecl {
    /// A function without any flag.
    pub const PLAIN: Self = Self {
        key: "",
        kind: Kind::Function { renamed: false, beside: None },
        deferred: false,
        searchable: false,
        unlocks: &[],
        approve: false,
        serial: false,
        idempotent: false,
        strict: false,
        untrusted: false,
        outbound: false,
        eager: false,
        background: false,
        timeout: None,
        max_result_bytes: None,
        enters: None,
    };
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A `#[tool]`.
    Function {
        /// With `as name`, `key` is its name on the wire too.
        renamed: bool,
        /// The key of a set that is listed from the same field, and that it may be a member of.
        beside: Option<&'static str>,
    },
    /// All tools of a `#[toolset]`.
    Set,
    Server(ServerTool),
    Dynamic,
}

#[derive(Clone, Copy, Debug)]
pub struct ModeSpec {
    pub name: &'static str,
    /// Keys of the exact offered set.
    pub tools: Option<&'static [&'static str]>,
    pub effort: Option<Level>,
    pub instruct: Option<&'static str>,
    pub remind: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thinking {
    /// Adaptive where the model has it, else none.
    Default,
    Off,
    Budget(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cache {
    FiveMinutes,
    OneHour,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnMismatch {
    Recover,
    Error,
    DropBlock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDrift {
    Append,
    Error,
}

#[derive(Clone, Copy, Debug)]
pub struct Compact {
    pub form: Form,
    /// The size of the context, in tokens, that sets it off.
    pub at: Option<u32>,
    /// Turns kept behind the summary.
    pub keep: u32,
    pub instructions: Option<&'static str>,
    pub background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Threshold,
    Signed,
    Client,
}

/// `clear_tool_uses(at = n | after = n, keep = n, at_least = n, exclude(…), inputs | inputs(…))`.
#[derive(Clone, Copy, Debug)]
pub struct ClearToolUses {
    /// The trigger in input tokens.
    pub at: Option<u32>,
    /// The trigger in tool uses.
    pub after: Option<u32>,
    pub keep: Option<u32>,
    pub at_least: Option<u32>,
    /// Keys of tools whose uses are never cleared.
    pub exclude: &'static [&'static str],
    pub inputs: ClearInputs,
}

#[derive(Clone, Copy, Debug)]
pub enum ClearInputs {
    None,
    All,
    Of(&'static [&'static str]),
}

/// `clear_thinking(keep = n | all)`.
#[derive(Clone, Copy, Debug)]
pub enum ClearThinking {
    KeepAll,
    KeepTurns(u32),
}

/// Nothing, `fast` or `fast(step_down)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speed {
    Standard,
    Fast,
    FastOrStandard,
}

#[derive(Clone, Copy, Debug)]
pub enum Fallback {
    None,
    Default,
    To(&'static [Model]),
}

/// What `#[tool]` reads off a function.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The function's name, or `name = …`.
    pub name: &'static str,
    pub description: String,
    /// The schema of the parameters, an object at its root.
    pub schema: serde_json::Value,
    /// Whether the function is not `async`, and so runs on a thread that may block.
    pub blocking: bool,
    pub parameters: Vec<Spec>,
    /// The flags in `#[tool(…)]`.
    pub flags: ToolDecl,
    pub implements: Option<ClientTool>,
}

/// Declared text often comes from a file. A checkout on Windows must give the same prefix.
pub(crate) fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n")
}
