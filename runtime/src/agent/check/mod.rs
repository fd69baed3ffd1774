//! The rules that a declaration must keep, as code that runs while the user's crate compiles.
//!
//! The macros emit one constant for each [`Rule`] that applies, on the tokens that it is about.
//! So a rule stays silent where another one already reports the cause.

// An objection is large because it holds its text: a constant cannot allocate.
#![allow(clippy::result_large_err)]

#[macro_use]
mod macros;

mod beta;
mod models;
mod needs;
mod objection;
mod tools;
mod values;

pub use models::model;
pub(crate) use models::suits;
pub use needs::Need;
pub use objection::Objection;
use objection::Verdict;
pub use values::is_blank;
pub(crate) use values::is_word;

use super::declaration::{ClearThinking, Compact, Declaration};

/// One thing to check. An index counts within its key, and a string is the key of a tool.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Rule {
    Name,
    Model,
    System,
    Remind,
    ModeInstruct(usize),
    ModeRemind(usize),
    MaxRounds,
    MaxResultBytes,
    MaxParallelCalls,
    CompactInstructions,
    ClearTrigger,
    ThinkingTurns,
    Beta(usize),
    Extra,
    ToolSet,
    Server(&'static str),
    Timeout(&'static str),
    ResultBytes(&'static str),
    /// Something that the declared model must be able to do.
    Need(Need),
    /// An entry of `model(…)` other than the first.
    Choice(usize),
    /// A fallback model.
    Target(usize),
}

/// Judges one rule.
pub const fn check(declaration: &Declaration, rule: Rule) -> Verdict {
    let d = declaration;
    match rule {
        Rule::Name => values::name(d.stored_name),
        Rule::Model => models::exists(&d.model),
        Rule::System => values::text("system", Some(d.system)),
        Rule::Remind => values::text("remind", d.remind),
        Rule::ModeInstruct(index) => values::text("instruct", d.modes[index].instruct),
        Rule::ModeRemind(index) => values::text("remind", d.modes[index].remind),
        Rule::MaxRounds => values::positive("max_rounds", matches!(d.max_rounds, Some(0))),
        Rule::MaxResultBytes => {
            values::positive("max_result_bytes", matches!(d.max_result_bytes, Some(0)))
        }
        Rule::MaxParallelCalls => {
            values::positive("max_parallel_calls", matches!(d.max_parallel_calls, Some(0)))
        }
        Rule::CompactInstructions => match d.compact {
            Some(Compact { form, instructions: Some(text), .. }) => {
                values::summary_prompt(form, text)
            }
            _ => Ok(()),
        },
        Rule::ClearTrigger => match d.clear_tool_uses {
            Some(clear) if clear.at.is_some() => {
                values::positive("at", matches!(clear.at, Some(0)))
            }
            Some(clear) => values::positive("after", matches!(clear.after, Some(0))),
            None => Ok(()),
        },
        Rule::ThinkingTurns => {
            values::positive("keep", matches!(d.clear_thinking, Some(ClearThinking::KeepTurns(0))))
        }
        Rule::Beta(index) => values::beta(d.betas[index]),
        Rule::Extra => values::extra(d.extra),
        Rule::ToolSet => tools::set(d),
        Rule::Server(key) => tools::server(d, key),
        Rule::Timeout(key) => tools::timeout(d, key),
        Rule::ResultBytes(key) => tools::result_bytes(d, key),
        Rule::Need(need) => needs::met(d, &d.model, need),
        Rule::Choice(index) => models::choice(d, index),
        Rule::Target(index) => models::target(d, index),
    }
}
