//! What each key needs of a model.

use super::beta::beta;
use super::objection::Verdict;
use super::tools;
use crate::agent::declaration::{
    Compact, Declaration, Fallback, Form, OnMismatch, Speed, Thinking,
};
use crate::model::{Feature, Level, Model, same};

const MIN_THINKING_BUDGET: u32 = 1_024;
const MIN_TASK_BUDGET: u32 = 20_000;
const MIN_THRESHOLD: u32 = 50_000;

/// A part of a declaration that not every model accepts. One that is not declared is met.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Need {
    Thinking,
    Display,
    Level(Level),
    Allow,
    MaxTokens,
    OnMismatch,
    Compact,
    CompactAt,
    ContextEditing,
    ClearThinking,
    TaskBudget,
    Fast,
    Threads,
    Fallback,
    Betas,
    Background,
    Tool(&'static str),
    Mode(&'static str),
}

pub(super) const fn met(d: &Declaration, model: &Model, need: Need) -> Verdict {
    match need {
        Need::Thinking => thinking(d, model),
        Need::Display => display(d, model),
        Need::Level(level) => effort(d, model, level),
        Need::Allow => allow(d, model),
        Need::MaxTokens => max_tokens(d, model),
        Need::OnMismatch => on_mismatch(d, model),
        Need::Compact => compact(d.compact, model),
        Need::CompactAt => compact_at(d.compact, model),
        Need::ContextEditing if d.clear_tool_uses.is_some() => beta(model, "clear_tool_uses"),
        Need::ContextEditing if d.clear_thinking.is_some() => beta(model, "clear_thinking"),
        Need::ClearThinking => clear_thinking(d, model),
        Need::TaskBudget => task_budget(d.task_budget, model),
        Need::Fast => fast(d.speed, model),
        Need::Threads if d.threads => beta(model, "threads"),
        Need::Fallback if !matches!(d.fallback, Fallback::None) => fallback(model),
        Need::Betas if !d.betas.is_empty() => beta(model, "betas"),
        Need::Background => tools::background(d, model),
        Need::Tool(key) => tools::supported(d, model, key),
        Need::Mode(name) => tools::withheld_by_mode(d, model, name),
        Need::ContextEditing | Need::Threads | Need::Fallback | Need::Betas => Ok(()),
    }
}

const fn thinking(d: &Declaration, model: &Model) -> Verdict {
    let id = model.id();
    match d.thinking {
        Thinking::Default => {}
        Thinking::Off => ensure!(
            model.thinking_off.is_some(),
            "`",
            id,
            "` always thinks; remove `thinking(off)`, and use `effort(low)` for less of it",
        ),
        Thinking::Budget(budget) => {
            ensure!(
                model.has(Feature::ThinkingBudget),
                "`",
                id,
                "` decides for itself how long to think; remove `budget`, and use `effort(…)`",
            );
            ensure!(
                budget >= MIN_THINKING_BUDGET,
                "a thinking budget is at least ",
                [MIN_THINKING_BUDGET],
                " tokens; raise it",
            );
            ensure!(
                budget < d.max_tokens() || matches!(d.max_tokens, Some(0)),
                "thinking counts toward `max_tokens`, which is ",
                [d.max_tokens()],
                "; keep the budget below that",
            );
        }
    }
    Ok(())
}

const fn thinks(d: &Declaration, model: &Model) -> bool {
    match d.thinking {
        Thinking::Default => model.has(Feature::AdaptiveThinking),
        Thinking::Off => false,
        Thinking::Budget(_) => true,
    }
}

/// Whether thinking is off on a model that allows that.
const fn is_off(d: &Declaration, model: &Model) -> bool {
    matches!(d.thinking, Thinking::Off) && model.thinking_off.is_some()
}

const fn display(d: &Declaration, model: &Model) -> Verdict {
    let (Some(display), id) = (d.display, model.id()) else { return Ok(()) };
    if !model.has(Feature::Betas) {
        return beta(model, "display");
    }
    ensure!(
        thinks(d, model),
        "`",
        id,
        "` thinks only with a budget; add `budget = …` beside `display`"
    );
    ensure!(
        !same(display, "updates") || model.has(Feature::ProgressUpdates),
        "`",
        id,
        "` writes no progress updates; use `display = summarized` or `titles`",
    );
    Ok(())
}

const fn effort(d: &Declaration, model: &Model, level: Level) -> Verdict {
    let id = model.id();
    let is_start = matches!(d.effort, Some(start) if start as u8 == level as u8);
    let mut is_allowed = false;
    each!(allowed in d.allow => {
        is_allowed |= *allowed as u8 == level as u8;
    });
    let is_judged = is_start || is_allowed && model.takes(Level::Low) && allow(d, model).is_ok();
    if !is_judged {
        return Ok(());
    }
    ensure!(model.takes(Level::Low), "`", id, "` has no effort levels; remove `effort`");
    ensure!(
        model.takes(level),
        "`",
        id,
        "` has no effort level `",
        (level.name()),
        "`; use `high`",
        (if model.takes(Level::Max) { " or `max`" } else { "" }),
    );
    ensure!(
        !(is_off(d, model) && model.off_limits_effort && level as u8 > Level::High as u8),
        "`",
        id,
        "` goes no higher than `high` with thinking off; lower the level, or remove `thinking(off)`",
    );
    Ok(())
}

const fn allow(d: &Declaration, model: &Model) -> Verdict {
    if d.allow.is_empty() || !model.takes(Level::Low) {
        return Ok(());
    }
    ensure!(
        model.has(Feature::MessageEffort),
        "`",
        (model.id()),
        "` cannot change effort within a conversation; \
         remove `allow`, or use a model that can, such as `claude-opus-5`",
    );
    ensure!(
        !(is_off(d, model) && model.off_fixes_effort),
        "`",
        (model.id()),
        "` cannot change effort with thinking off; remove `allow` or `thinking(off)`",
    );
    Ok(())
}

const fn max_tokens(d: &Declaration, model: &Model) -> Verdict {
    ensure!(d.max_tokens() > 0, "`max_tokens` cannot be 0; give it at least 1");
    ensure!(
        d.max_tokens() <= model.max_output,
        "`",
        (model.id()),
        "` writes at most ",
        [model.max_output],
        " tokens; lower `max_tokens`",
    );
    Ok(())
}

const fn on_mismatch(d: &Declaration, model: &Model) -> Verdict {
    if !matches!(d.on_mismatch, OnMismatch::DropBlock) {
        return Ok(());
    }
    if !model.has(Feature::Betas) {
        return beta(model, "drop_block");
    }
    ensure!(
        thinks(d, model) || thinking(d, model).is_err(),
        "`",
        (model.id()),
        "` takes `drop_block` only with thinking on; use `on_mismatch = recover`",
    );
    Ok(())
}

const fn clear_thinking(d: &Declaration, model: &Model) -> Verdict {
    let is_reported =
        matches!(d.thinking, Thinking::Off) || d.display.is_some() || !model.has(Feature::Betas);
    ensure!(
        d.clear_thinking.is_none() || thinks(d, model) || is_reported,
        "`",
        (model.id()),
        "` thinks only with a budget, so there is no thinking to clear; \
         add `thinking(budget = …)`, or remove `clear_thinking`",
    );
    Ok(())
}

const fn compact(compact: Option<Compact>, model: &Model) -> Verdict {
    let (feature, form) = match compact {
        Some(Compact { form: Form::Threshold, .. }) => (Feature::ThresholdCompaction, "threshold"),
        Some(Compact { form: Form::Signed, .. }) => (Feature::SignedCompaction, "signed"),
        _ => return Ok(()),
    };
    ensure!(
        model.has(feature),
        "`",
        (model.id()),
        "` has no `",
        form,
        "` compaction; use `compact(client)`, which works on any model",
    );
    Ok(())
}

const fn compact_at(compact: Option<Compact>, model: &Model) -> Verdict {
    let Some(Compact { form, at: Some(at), .. }) = compact else { return Ok(()) };
    ensure!(
        at >= MIN_THRESHOLD || !matches!(form, Form::Threshold),
        "the server compacts at ",
        [MIN_THRESHOLD],
        " tokens or more; raise `at`, or use `signed` or `client`",
    );
    ensure!(at > 0, "`at` cannot be 0; give it at least 1");
    ensure!(
        at < model.context_window,
        "the context of `",
        (model.id()),
        "` is full at ",
        [model.context_window],
        " tokens; lower `at`",
    );
    Ok(())
}

const fn task_budget(budget: Option<u32>, model: &Model) -> Verdict {
    let Some(budget) = budget else { return Ok(()) };
    ensure!(
        model.has(Feature::TaskBudget),
        "`",
        (model.id()),
        "` takes no task budget; remove it, and cap spending with `session.limit_cost(…)`",
    );
    ensure!(
        budget >= MIN_TASK_BUDGET,
        "a task budget is at least ",
        [MIN_TASK_BUDGET],
        " tokens; raise it"
    );
    Ok(())
}

const fn fast(speed: Speed, model: &Model) -> Verdict {
    ensure!(
        matches!(speed, Speed::Standard) || model.has(Feature::Fast),
        "`",
        (model.id()),
        "` has no fast mode; remove `fast`, or use a model that has, such as `claude-opus-5-5`",
    );
    Ok(())
}

const fn fallback(model: &Model) -> Verdict {
    if !model.has(Feature::Betas) {
        return beta(model, "fallback");
    }
    ensure!(
        !(model.fallbacks_complete && model.fallbacks.is_empty()),
        "`",
        (model.id()),
        "` has no fallback models; remove `fallback`",
    );
    Ok(())
}
