//! The models of the Claude API, with capabilities and list prices as of 2026-12-25.

use super::Feature::*;
use super::Level::{self, *};
use super::{Model, Prices, StrictLimits};

/// What a row of the table leaves unsaid.
pub(super) const fn row(id: &'static str) -> Model {
    Model {
        id,
        family: id,
        lacks: &[],
        levels: &Level::ALL,
        context_window: 1_000_000,
        max_output: 128_000,
        thinking_off: None,
        off_limits_effort: false,
        off_fixes_effort: false,
        fast_is_beta: false,
        summarizes_at_length: false,
        strict: StrictLimits::NARROW,
        fallbacks: &[],
        fallbacks_complete: false,
        prices: None,
    }
}

impl Model {
    /// Claude Opus 5.6.
    pub const CLAUDE_OPUS_5_6: Self = Self {
        lacks: &[ThinkingBudget],
        summarizes_at_length: true,
        strict: StrictLimits::WIDE,
        fallbacks: &["claude-opus-4-8", "claude-opus-5", "claude-opus-5-5"],
        prices: Some(Prices::new(4.0, 0.2, 20.0)),
        ..row("claude-opus-5-6")
    };

    /// Claude Sonnet 5.6.
    pub const CLAUDE_SONNET_5_6: Self = Self {
        lacks: &[ThinkingBudget],
        strict: StrictLimits::WIDE,
        fallbacks: &["claude-sonnet-5", "claude-sonnet-5-5"],
        prices: Some(Prices::new(2.0, 0.1, 10.0)),
        ..row("claude-sonnet-5-6")
    };

    /// Claude Fable 5.2.
    pub const CLAUDE_FABLE_5_2: Self = Self {
        lacks: &[ThinkingBudget],
        fallbacks: &["claude-opus-4-8", "claude-opus-5", "claude-fable-5-1"],
        fallbacks_complete: true,
        prices: Some(Prices { fast: Some(2.0), ..Prices::new(8.0, 0.2, 40.0) }),
        ..row("claude-fable-5-2")
    };

    /// Claude Mythos 5.2.
    pub const CLAUDE_MYTHOS_5_2: Self = Self {
        lacks: &[ThinkingBudget],
        prices: Some(Prices { fast: Some(2.0), ..Prices::new(8.0, 0.2, 40.0) }),
        ..row("claude-mythos-5-2")
    };

    /// Claude Fable 5.1.
    pub const CLAUDE_FABLE_5_1: Self = Self {
        lacks: &[Fast, ThinkingBudget],
        fallbacks: &["claude-opus-4-8", "claude-opus-5"],
        fallbacks_complete: true,
        prices: Some(Prices::new(10.0, 0.25, 50.0)),
        ..row("claude-fable-5-1")
    };

    /// Claude Mythos 5.1.
    pub const CLAUDE_MYTHOS_5_1: Self = Self {
        lacks: &[Fast, ThinkingBudget],
        prices: Some(Prices::new(10.0, 0.25, 50.0)),
        ..row("claude-mythos-5-1")
    };

    /// Claude Opus 5.5.
    pub const CLAUDE_OPUS_5_5: Self = Self {
        lacks: &[ThinkingBudget],
        fallbacks: &["claude-opus-4-8", "claude-opus-5"],
        prices: Some(Prices { fast: Some(2.0), ..Prices::new(4.0, 0.2, 20.0) }),
        ..row("claude-opus-5-5")
    };

    /// Claude Sonnet 5.5.
    pub const CLAUDE_SONNET_5_5: Self = Self {
        lacks: &[Fast, ThinkingBudget],
        thinking_off: Some("between_tools"),
        off_limits_effort: true,
        off_fixes_effort: true,
        fallbacks: &["claude-sonnet-5"],
        prices: Some(Prices::new(2.0, 0.1, 10.0)),
        ..row("claude-sonnet-5-5")
    };

    /// Claude Haiku 5.5.
    pub const CLAUDE_HAIKU_5_5: Self = Self {
        lacks: &[Fast, LateResultsWithInput, ProgressUpdates, ThinkingBudget],
        thinking_off: Some("disabled"),
        off_limits_effort: true,
        off_fixes_effort: true,
        fallbacks_complete: true,
        prices: Some(Prices { long_prompt: Some((100_000, 5.0)), ..Prices::new(0.1, 0.01, 0.5) }),
        ..row("claude-haiku-5-5")
    };

    /// Claude Fable 5.
    pub const CLAUDE_FABLE_5: Self = Self {
        lacks: &[Fast, MessageEffort, ThinkingBudget],
        fallbacks: &["claude-opus-4-8"],
        prices: Some(Prices::new(10.0, 1.0, 50.0)),
        ..row("claude-fable-5")
    };

    /// Claude Mythos 5.
    pub const CLAUDE_MYTHOS_5: Self = Self {
        lacks: &[Fast, MessageEffort, ProgressUpdates, ThinkingBudget],
        prices: Some(Prices::new(10.0, 1.0, 50.0)),
        ..row("claude-mythos-5")
    };

    /// Claude Opus 5.
    pub const CLAUDE_OPUS_5: Self = Self {
        lacks: &[ProgressUpdates, ThinkingBudget],
        thinking_off: Some("disabled"),
        off_limits_effort: true,
        fast_is_beta: true,
        fallbacks: &["claude-opus-4-8"],
        prices: Some(Prices { fast: Some(2.0), ..Prices::new(5.0, 0.5, 25.0) }),
        ..row("claude-opus-5")
    };

    /// Claude Sonnet 5.
    pub const CLAUDE_SONNET_5: Self = Self {
        lacks: &[
            Fast,
            MessageEffort,
            ProgressUpdates,
            SystemMessages,
            TaskBudget,
            ThinkingBudget,
            ToolChanges,
        ],
        thinking_off: Some("disabled"),
        prices: Some(Prices::new(2.0, 0.2, 10.0)),
        ..row("claude-sonnet-5")
    };

    /// Claude Opus 4.8.
    pub const CLAUDE_OPUS_4_8: Self = Self {
        lacks: &[Fast, MessageEffort, ProgressUpdates, ThinkingBudget],
        thinking_off: Some("disabled"),
        prices: Some(Prices::new(5.0, 0.5, 25.0)),
        ..row("claude-opus-4-8")
    };

    /// Claude Opus 4.7.
    pub const CLAUDE_OPUS_4_7: Self = Self {
        lacks: &[
            AsyncTools,
            Fast,
            MessageEffort,
            ProgressUpdates,
            SystemMessages,
            ThinkingBudget,
            ToolChanges,
        ],
        thinking_off: Some("disabled"),
        prices: Some(Prices::new(5.0, 0.5, 25.0)),
        ..row("claude-opus-4-7")
    };

    /// Claude Opus 4.6.
    pub const CLAUDE_OPUS_4_6: Self = Self {
        lacks: &[
            AsyncTools,
            Fast,
            MessageEffort,
            ProgressUpdates,
            SystemMessages,
            TaskBudget,
            ToolChanges,
        ],
        levels: &[Low, Medium, High, Max],
        thinking_off: Some("disabled"),
        prices: Some(Prices::new(5.0, 0.5, 25.0)),
        ..row("claude-opus-4-6")
    };

    /// Claude Sonnet 4.6.
    pub const CLAUDE_SONNET_4_6: Self = Self {
        lacks: &[
            AsyncTools,
            Fast,
            MessageEffort,
            ProgressUpdates,
            SystemMessages,
            TaskBudget,
            ToolChanges,
        ],
        levels: &[Low, Medium, High, Max],
        thinking_off: Some("disabled"),
        prices: Some(Prices::new(3.0, 0.3, 15.0)),
        ..row("claude-sonnet-4-6")
    };

    /// Claude Opus 4.5.
    pub const CLAUDE_OPUS_4_5: Self = Self {
        lacks: &[
            AdaptiveThinking,
            AsyncTools,
            Fast,
            MessageEffort,
            ProgressUpdates,
            SignedCompaction,
            SystemMessages,
            TaskBudget,
            ThresholdCompaction,
            ToolChanges,
        ],
        levels: &[Low, Medium, High],
        context_window: 200_000,
        max_output: 64_000,
        thinking_off: Some("disabled"),
        prices: Some(Prices::new(5.0, 0.5, 25.0)),
        ..row("claude-opus-4-5")
    };

    /// Claude Opus 4.5 under its dated id.
    pub const CLAUDE_OPUS_4_5_20251101: Self =
        Self::CLAUDE_OPUS_4_5.named("claude-opus-4-5-20251101");

    /// Claude Haiku 4.5.
    pub const CLAUDE_HAIKU_4_5: Self = Self {
        lacks: &[
            AdaptiveThinking,
            AsyncTools,
            Fast,
            MessageEffort,
            ProgressUpdates,
            SignedCompaction,
            SystemMessages,
            TaskBudget,
            ThresholdCompaction,
            ToolChanges,
        ],
        levels: &[],
        context_window: 200_000,
        max_output: 64_000,
        thinking_off: Some("disabled"),
        prices: Some(Prices::new(1.0, 0.1, 5.0)),
        ..row("claude-haiku-4-5")
    };

    /// Claude Haiku 4.5 under its dated id.
    pub const CLAUDE_HAIKU_4_5_20251001: Self =
        Self::CLAUDE_HAIKU_4_5.named("claude-haiku-4-5-20251001");
}

pub(super) const ALL: &[Model] = &[
    Model::CLAUDE_OPUS_5_6,
    Model::CLAUDE_SONNET_5_6,
    Model::CLAUDE_FABLE_5_2,
    Model::CLAUDE_MYTHOS_5_2,
    Model::CLAUDE_FABLE_5_1,
    Model::CLAUDE_MYTHOS_5_1,
    Model::CLAUDE_OPUS_5_5,
    Model::CLAUDE_SONNET_5_5,
    Model::CLAUDE_HAIKU_5_5,
    Model::CLAUDE_FABLE_5,
    Model::CLAUDE_MYTHOS_5,
    Model::CLAUDE_OPUS_5,
    Model::CLAUDE_SONNET_5,
    Model::CLAUDE_OPUS_4_8,
    Model::CLAUDE_OPUS_4_7,
    Model::CLAUDE_OPUS_4_6,
    Model::CLAUDE_SONNET_4_6,
    Model::CLAUDE_OPUS_4_5,
    Model::CLAUDE_OPUS_4_5_20251101,
    Model::CLAUDE_HAIKU_4_5,
    Model::CLAUDE_HAIKU_4_5_20251001,
];
