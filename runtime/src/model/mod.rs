//! What each model can do, and what it costs.

mod feature;
mod features;
mod hosts;
mod level;
mod lookup;
mod price;
mod service;
mod strict;
mod table;

pub(crate) use feature::Feature;
pub(crate) use features::Features;
pub(crate) use hosts::Host;
pub use level::Level;
pub(crate) use price::{Prices, Tariff};
pub(crate) use service::Service;
pub(crate) use strict::StrictLimits;

/// A model and the facts about it that a declaration is checked against.
///
/// `model = "claude-opus-5-5"` looks one up in the built-in table. For an id that the table
/// lacks, declare a constant:
///
/// ```
/// use indelible::Model;
///
/// const GATEWAY: Model = Model::CLAUDE_FABLE_5_1.named("team-a/fable");
/// const LOCAL: Model = Model::compatible("qwen3-coder").context_window(32_768);
/// assert_eq!(GATEWAY.id(), "team-a/fable");
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Model {
    id: &'static str,
    /// The id in the table whose facts these are; empty for a compatible server.
    family: &'static str,
    lacks: &'static [Feature],
    levels: &'static [Level],
    pub(crate) context_window: u32,
    pub(crate) max_output: u32,
    /// The `thinking.type` that turns thinking off, where there is one.
    pub(crate) thinking_off: Option<&'static str>,
    /// Whether thinking that is off caps effort at `high`.
    pub(crate) off_limits_effort: bool,
    /// Whether thinking that is off forbids changing effort.
    pub(crate) off_fixes_effort: bool,
    /// Whether fast mode needs its beta header.
    pub(crate) fast_is_beta: bool,
    /// Whether it spoils a summary, without an error, unless the output limit leaves it room.
    pub(crate) summarizes_at_length: bool,
    pub(crate) strict: StrictLimits,
    /// Models known to be permitted as its fallback, the best one last.
    pub(crate) fallbacks: &'static [&'static str],
    /// Whether `fallbacks` is all of them.
    pub(crate) fallbacks_complete: bool,
    pub(crate) prices: Option<Prices>,
}

impl Model {
    /// The same model under another id: a gateway's alias, a cloud deployment, or a new release
    /// that behaves like this one. Capabilities and prices carry over.
    #[must_use]
    pub const fn named(self, id: &'static str) -> Self {
        Self { id, ..self }
    }

    /// A model behind a server that speaks only the plain Messages API.
    ///
    /// Its requests carry no beta header and no field beyond that API; even thinking, effort and
    /// `strict` go only where you declare them. Instructions and the schema of a typed answer
    /// travel as user text, and its cost is unknown.
    #[must_use]
    pub const fn compatible(id: &'static str) -> Self {
        use Feature::*;
        Self {
            id,
            family: "",
            lacks: &[
                AdaptiveThinking,
                AsyncTools,
                Betas,
                ClientTools,
                EagerInput,
                Fast,
                MessageEffort,
                ProgressUpdates,
                SignedCompaction,
                SystemMessages,
                TaskBudget,
                ThresholdCompaction,
                ToolChanges,
            ],
            levels: &Level::ALL,
            context_window: u32::MAX,
            max_output: u32::MAX,
            thinking_off: Some("disabled"),
            off_limits_effort: false,
            off_fixes_effort: false,
            fast_is_beta: false,
            summarizes_at_length: false,
            strict: StrictLimits::NARROW,
            fallbacks: &[],
            fallbacks_complete: true,
            prices: None,
        }
    }

    /// The same model with a context of this many tokens, as a local server was started with.
    ///
    /// `compact(…)` then begins at three quarters of it, or at 150,000 if that is less. On a
    /// [compatible](Self::compatible) model, `max_tokens` defaults to at most a quarter.
    #[must_use]
    pub const fn context_window(self, tokens: u32) -> Self {
        Self { context_window: tokens, ..self }
    }

    /// The id that requests carry.
    #[must_use]
    pub const fn id(&self) -> &'static str {
        self.id
    }

    /// A name for the models that share its rate limits.
    pub(crate) fn rate_class(&self) -> &'static str {
        match self.id {
            "claude-opus-5-6" | "claude-opus-5-5" => "Opus 5.5",
            "claude-fable-5-1" | "claude-fable-5" => "Fable 5",
            id if id.starts_with("claude-opus-4-") => "Opus 4",
            id if id.starts_with("claude-mythos-5") => "Mythos 5",
            id => id,
        }
    }

    pub(crate) const fn family(&self) -> &'static str {
        self.family
    }

    pub(crate) const fn is_compatible(&self) -> bool {
        self.family.is_empty()
    }

    /// False only where the model is known to lack the feature: unknown means allowed.
    pub(crate) const fn has(&self, feature: Feature) -> bool {
        let mut rest = self.lacks;
        while let [lacked, tail @ ..] = rest {
            if *lacked as u8 == feature as u8 {
                return false;
            }
            rest = tail;
        }
        true
    }

    pub(crate) const fn takes(&self, level: Level) -> bool {
        let mut rest = self.levels;
        while let [taken, tail @ ..] = rest {
            if *taken as u8 == level as u8 {
                return true;
            }
            rest = tail;
        }
        false
    }
}

/// `==` on strings, for constants.
pub(crate) const fn same(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        if *x != *y {
            return false;
        }
        (a, b) = (a_rest, b_rest);
    }
    a.is_empty() && b.is_empty()
}
