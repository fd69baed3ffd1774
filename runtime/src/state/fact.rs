//! Everything that can happen to a session. Each fact leaves a valid state by itself, because a
//! crash can fall between any two.

use std::sync::Arc;

use super::build::Build;
use super::calls::{Awaited, Terms};
use super::controls::Controls;
use super::event::Event;
use super::profile::Profile;
use super::reply::{Answer, Origin};
use super::summary::WaitingSummary;
use crate::agent::schema::AnswerFormat;
use crate::agent::tool::DynamicTool;
use crate::api::{BatchItem, Block, ToolUse};
use crate::error::ErrorKind;
use crate::transcript::{Epoch, Message, Position, PrefixTool, Tail, UserPart};
use crate::usage::Usage;

#[derive(Clone, Debug)]
pub(crate) enum Fact {
    /// The declaration that runs the session from here on.
    Build(Build),
    Epoch(Epoch),
    /// Deferred tools that join the prefix, for a message to refer to.
    Deferred(Vec<PrefixTool>),
    Controls(Arc<Controls>),
    LoopState(LoopState),
    /// The usable tools of a dynamic slot, which hold until it is listed again.
    Listed {
        slot: String,
        tools: Arc<[DynamicTool]>,
    },
    Instructed(Arc<str>),
    Reminded(String),
    /// The waiting reminders are given up, and all lasting instructions but this many.
    InstructionsKept(usize),
    Input(Vec<Block>),
    /// This many blocks of input, the oldest, are given up.
    InputDropped(usize),
    Options(TurnOptions),
    Phase(Phase),
    Terms {
        id: String,
        terms: Terms,
    },
    /// A call is reported as one that needs approval.
    Asked {
        id: String,
        reason: Option<String>,
    },
    Approved(String),
    Started(String),
    /// A call whose start was recorded did not get to run after all.
    NotStarted(String),
    /// A call goes on in the background, and the model is to be told so.
    Detached(ToolUse),
    Awaited {
        id: String,
        awaited: Awaited,
    },
    /// The session has read untrusted content, which is in none of its first so many turns.
    Tainted(usize),
    /// A call's result. Until it is sealed, a later one may take its place.
    Finished {
        id: String,
        result: Block,
    },
    Sealed(Seal),
    TurnedDown(Option<TurnedDown>),
    /// A finished answer that the caller did not receive.
    Undelivered(Option<Arc<Answer>>),
    /// The last finished answer, where the messages that are stored with this do not show it.
    LastAnswer(Arc<Answer>),
    Summarized(Option<Arc<WaitingSummary>>),
    Thread(Thread),
    /// The paths of thinking blocks that the API has newly kept from the model.
    ThinkingDropped(Vec<String>),
    Spent {
        usage: Usage,
        /// The size of the context, if a reply in a turn has measured it.
        context: Option<u64>,
    },
    /// What the session that this one is a fork of had spent.
    Inherited(Usage),
    Profile(Arc<Profile>),
    /// The session is again as it was after so many turns.
    Rewound(usize),
    Received(Receipt),
    Counts(Counts),
    /// The next request is in a batch, or is no longer.
    Submitted(Option<Arc<Submission>>),
    /// In a checkpoint, the events that wait for the next run.
    Missed(Vec<Event>),
    /// Whether what follows happens in a run. What does not is reported by the next one.
    InRun(bool),
    /// The facts that lead from nothing to the present state, so that a reader can start here.
    Checkpoint(Vec<Fact>),
}

impl Fact {
    /// Leaves a receipt without its effects, which come ahead of it.
    pub fn take_effects(&mut self) -> Vec<Self> {
        match self {
            Self::Received(receipt) => std::mem::take(&mut receipt.effects),
            _ => Vec::new(),
        }
    }
}

/// A letter from a `Remote` has been dealt with. It is one record with its effects, so that no crash
/// parts them.
#[derive(Clone, Debug)]
pub(crate) struct Receipt {
    pub letter: u64,
    pub effects: Vec<Fact>,
    /// Why it has none.
    pub ignored: Option<String>,
}

/// What follows from earlier facts, and so has to be said only where those are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    /// How often a turn has been begun, or taken up again after it had stopped.
    pub starts: u64,
    /// The ids of the latest letters that have been dealt with, oldest first.
    pub letters: Vec<u64>,
    /// How many of the messages were there when a summary took effect, itself included.
    pub summarized: usize,
}

/// A request in a batch. Its reply is bound to just what was sent, whatever has changed since.
#[derive(Clone, Debug)]
pub(crate) struct Submission {
    pub item: BatchItem,
    /// The id of the model that is asked.
    pub model: String,
    pub is_fallback: bool,
    pub no_tools: bool,
    pub tail: Tail,
    /// Whether its result has been fetched and counted, and was then under review.
    pub is_billed: bool,
    pub tries: Tries,
}

/// How far a run has got towards its limits. The run that collects its request goes on from there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tries {
    pub rounds: u32,
    pub failures: u32,
    pub schema_failures: u32,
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
    pub position: Position,
    /// The ids and results of the reply's calls, where they must not run.
    pub void: Vec<(String, Block)>,
    /// Whether the reply holds a summary, so that the next epoch starts with it.
    pub restart: bool,
    pub size: ContextSize,
    /// Where the reply came from, if it finishes a turn.
    pub origin: Option<Origin>,
    /// The calls of the reply, where they have been read already. They are not stored.
    pub calls: Option<Vec<ToolUse>>,
}

/// What the last reply measured.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ContextSize {
    pub message_id: Option<String>,
    /// Tokens in the context, the reply included.
    pub context: u64,
    /// Tokens that the current turn has added to it.
    pub task: u64,
    /// A checksum of the settings that the cache holds it under, or 0 if it is not cached.
    pub cache_key: Option<u32>,
}

/// What the loop has settled on for the rest of the session.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct LoopState {
    /// Whether a prefix mismatch has been recovered from by having blocks dropped.
    pub drop_block: bool,
    /// The choice of model that is in force.
    pub chosen: Option<String>,
    /// Whether a model has been chosen since, to start with the next input.
    pub switches: bool,
    /// The fallback model that accepted, and that the session stays on.
    pub model: Option<String>,
    pub container: Option<String>,
    /// In billionths of a dollar.
    pub cost_cap: Option<u64>,
    /// Whether a compaction was asked for and has yet to happen.
    pub compact: bool,
    /// What that summary is to dwell on.
    pub focus: Option<String>,
    /// Set by an attempt at a summary, until a reply has measured the context again.
    pub awaits_measurement: bool,
    /// That measurement. The context has to outgrow it before the next attempt, so none loops.
    pub baseline: u64,
    /// What the current turn had used of its budget when its history was rewritten.
    pub budget_used: Option<u64>,
    pub sent_back: SentBack,
    /// The `user_id` of each request's `metadata`.
    pub user_id: Option<String>,
}

/// The replies of the current turn that the model has had to write anew.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SentBack {
    /// How many for a hook.
    pub revisions: u8,
    /// How many for the validator of a typed answer.
    pub complaints: u8,
    /// What the model has yet to be told of the last one.
    pub feedback: Option<String>,
    /// What the hooks have asked for. Each request states it until the turn is over.
    pub demands: Vec<String>,
}

/// What was asked of one turn. It lasts until that turn is finished.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TurnOptions {
    pub no_tools: bool,
    /// The schema of a typed answer.
    pub format: Option<Arc<AnswerFormat>>,
    pub max_rounds: Option<u32>,
}

/// How the latest turn stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    /// No turn has said so, as in a journal of format 1, or new input is about to take its place.
    #[default]
    Unknown,
    /// It is running, or was when it was dropped or its process died.
    Running,
    /// A call waits for an approval or for its result.
    Waiting,
    /// It was waiting, and since then a call has been approved or has got its result.
    Answered,
    Finished,
    Failed(ErrorKind),
    Cancelled,
    /// It was cancelled while it waited for a `proceed`, which has yet to report that.
    CancelledWhileWaiting,
}

impl Phase {
    /// Whether the turn has begun and has not ended.
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Running | Self::Waiting | Self::Answered)
    }

    pub(super) fn answered(self) -> Self {
        if self == Self::Waiting { Self::Answered } else { self }
    }

    /// What has ended the turn short of an answer.
    pub fn stopped_by(self) -> Option<ErrorKind> {
        match self {
            Self::Failed(kind) => Some(kind),
            Self::Cancelled | Self::CancelledWhileWaiting => Some(ErrorKind::Cancelled),
            Self::Unknown | Self::Running | Self::Waiting | Self::Answered | Self::Finished => None,
        }
    }
}

/// How the API turned down the last request, until it answers one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TurnedDown {
    /// The model declined.
    Refused,
    /// The request itself was unacceptable, perhaps for something in the history.
    Rejected,
}

/// The conversation that the server holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Thread {
    #[default]
    None,
    /// One that ends where the transcript does, with a checksum of the settings that it has.
    Held(u32),
    /// Likewise, made in place of one that the server had lost, and not continued yet.
    Replayed(u32),
    /// The server keeps none for this session.
    Unsupported,
}

impl Thread {
    /// What is left once the thread that is held can no longer be continued.
    pub fn ended(self) -> Self {
        if self == Self::Unsupported { self } else { Self::None }
    }
}
