//! A request, decided but not yet written.

use std::sync::Arc;

use super::compaction::Summary;
use super::fallback::FallbackState;
use super::machine::Machine;
use super::reply::text;
use crate::agent::declaration::{OnMismatch, Speed};
use crate::agent::schema::Output;
use crate::model::{Feature, Level, Model};
use crate::transcript::{History, Tail};

#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub purpose: Purpose,
    pub model: Model,
    /// The model whose abilities shape the settings. It differs from `model` while a fallback
    /// redeems a credit, for which the refused request has to be repeated.
    pub shaped_for: Model,
    /// A history to send in place of the session's.
    pub history: Option<Arc<History>>,
    /// How many sealed messages go with it.
    pub messages: usize,
    /// Whether the results that wait go with it, in the user message of `tail`.
    pub results: bool,
    pub tail: Tail,
    /// The top-level effort.
    pub effort: Option<Level>,
    pub drop_block: bool,
    pub no_tools: bool,
    pub format: Option<Arc<Output>>,
    pub fast: bool,
    /// The context size at which the server is to compact.
    pub threshold: Option<u64>,
    pub detour: Option<FallbackState>,
}

#[derive(Clone, Debug)]
pub(crate) enum Purpose {
    Turn,
    Count,
    Summary(Box<Summary>),
}

impl Machine {
    pub fn is_fast(&self) -> bool {
        let declared = self.plan.declaration.speed != Speed::Standard;
        declared && self.model().has(Feature::Fast) && !self.turn.stepped_down
    }
}

impl Draft {
    /// The refused text that the reply to this request continues.
    pub fn continued_text(&self) -> Option<String> {
        Some(text(&self.detour.as_ref()?.continued)).filter(|text| !text.is_empty())
    }

    pub(super) fn new(machine: &Machine, purpose: Purpose, tail: Tail) -> Self {
        let (plan, state, turn) = (&machine.plan, &machine.state, &machine.turn);
        let (declaration, model) = (plan.declaration, machine.model());
        let in_turn = matches!(purpose, Purpose::Turn);
        // Where messages can move the effort, the top level stays put for the sake of the cache.
        let (stored, wished) = (state.history.prefix().effort, state.controls.effort(plan));
        let stays = plan.moves_effort(&model) && wished.is_some();
        Self {
            model,
            shaped_for: model,
            history: None,
            messages: state.history.len(),
            results: true,
            tail,
            effort: if stays { stored } else { wished },
            drop_block: match declaration.on_mismatch {
                OnMismatch::Recover => state.choices.drop_block,
                choice => choice == OnMismatch::DropBlock,
            },
            no_tools: in_turn && turn.options.no_tools,
            format: turn.options.format.clone().and_then(Result::ok).filter(|_| in_turn),
            fast: machine.is_fast(),
            threshold: machine.threshold(in_turn),
            detour: None,
            purpose,
        }
    }
}
