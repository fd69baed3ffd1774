//! Everything that can happen to a session. Each fact leaves a valid state by itself, because a
//! crash can fall between any two.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::drift::Build;
use crate::model::Level;
use crate::transcript::{Epoch, Message, Position, UserPart};
use crate::usage::Usage;

#[derive(Clone, Debug)]
pub(crate) enum Fact {
    /// The declaration that runs the session from here on.
    Build(Build),
    Epoch(Epoch),
    Controls(Arc<Controls>),
    LoopState(LoopState),
    Instructed(Arc<str>),
    Reminded(String),
    /// The waiting reminders are given up, and all lasting instructions but this many.
    InstructionsKept(usize),
    /// Content blocks of input.
    Input(Vec<String>),
    /// This many blocks of input, the oldest, are given up.
    InputDropped(usize),
    Approved(String),
    Started(String),
    /// A call's `tool_result` block. Until it is sealed, a later one may take its place.
    Finished {
        id: String,
        block: String,
    },
    Sealed(Seal),
    /// The paths of thinking blocks that the API has newly kept from the model.
    ThinkingDropped(Vec<String>),
    Spent(Usage),
    /// The facts that lead from nothing to the present state, so that a reader can start here.
    Checkpoint(Vec<Fact>),
}

/// A request's new messages and the reply to them, entering the transcript together.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seal {
    pub user: Option<UserPart>,
    /// The system messages and the reply.
    pub messages: Vec<Message>,
    pub betas: Vec<String>,
    /// How many reminders went with it.
    pub reminders: usize,
    pub end: Position,
    /// The ids and result blocks of the reply's calls, where they must not run.
    pub void: Vec<(String, String)>,
    /// Whether the reply holds a summary, so that the next epoch starts with it.
    pub restart: bool,
    pub gauge: ContextSize,
}

/// What the last reply measured.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ContextSize {
    pub message_id: Option<String>,
    /// Tokens in the context, the reply included.
    pub context: u64,
    /// Tokens that the current turn has added to it.
    pub task: u64,
}

/// What the application has chosen, to be read against the running declaration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Controls {
    pub mode: Option<String>,
    /// A level set by hand.
    pub effort: Option<Level>,
    /// Tools offered or withdrawn since the mode was entered, by wire name or slot.
    pub tools: BTreeMap<String, bool>,
}

/// What the loop has settled on for the rest of the session.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct LoopState {
    /// Whether a prefix mismatch has been recovered from by having blocks dropped.
    pub drop_block: bool,
    /// The fallback model that accepted, and that the session stays on.
    pub model: Option<String>,
    pub container: Option<String>,
    /// In billionths of a dollar.
    pub cost_cap: Option<u64>,
    /// Whether a compaction was asked for and has yet to happen.
    pub compact: bool,
    /// Set by any attempt at a summary, until a reply has measured the context again.
    pub resting: bool,
    /// That measurement. The context has to outgrow it before the next attempt, so none loops.
    pub baseline: u64,
    /// What the current turn had used of its budget when its history was rewritten.
    pub budget_used: Option<u64>,
}
