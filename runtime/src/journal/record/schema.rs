//! The records as they are stored. What a released format holds may never change meaning.
//!
//! Unknown fields are refused, so that damage to a key cannot pass for an absent one.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::error::ErrorKind;

/// JSON that is kept byte for byte.
pub type Raw = Box<RawValue>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Record {
    Build {
        model: String,
        system: Arc<str>,
        tools: BTreeMap<String, Raw>,
        modes: Raw,
        effort: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        untrusted: Vec<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        updates: bool,
    },
    Epoch {
        prefix: Option<Prefix>,
        head: Option<Head>,
        keep: Span,
        strip: bool,
        betas: Vec<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        end: Option<End>,
    },
    Controls {
        mode: Option<String>,
        effort: Option<String>,
        tools: BTreeMap<String, bool>,
        #[serde(default, skip_serializing_if = "is_default")]
        model: Option<String>,
    },
    Choices(Choices),
    Instructed(Arc<str>),
    Reminded(String),
    InstructionsKept(usize),
    Input(Vec<Raw>),
    InputDropped(usize),
    Approved(String),
    Started(String),
    Finished(Finished),
    Sealed(Sealed),
    ThinkingDropped(Vec<String>),
    Spent(Spent),
    Checkpoint(Checkpoint),
    Listed {
        slot: String,
        tools: Vec<ListedTool>,
    },
    Options {
        no_tools: bool,
        format: Option<Format>,
        #[serde(default, skip_serializing_if = "is_default")]
        max_rounds: Option<u32>,
    },
    Phase(Phase),
    NotStarted(String),
    TurnedDown(Option<TurnedDown>),
    Undelivered(Option<Answer>),
    Summarized(Option<WaitingSummary>),
    Thread(Thread),
    Deferred(Vec<Tool>),
    Terms {
        id: String,
        input: Option<String>,
        gate: Gate,
    },
    Awaited {
        id: String,
        note: Option<String>,
        deadline: Option<u64>,
    },
    Tainted {
        #[serde(default, skip_serializing_if = "is_default")]
        after: usize,
    },
    LastAnswer(Answer),
    Asked {
        id: String,
        reason: Option<String>,
    },
    Detached {
        id: String,
        name: String,
        input: Raw,
    },
    InRun(bool),
    Inherited(Spent),
    Profile {
        agent: Option<String>,
        title: Option<String>,
        labels: BTreeMap<String, String>,
    },
    Rewound(usize),
    Received {
        letter: u64,
        records: Vec<Record>,
        #[serde(default, skip_serializing_if = "is_default")]
        ignored: Option<String>,
    },
    Counts {
        starts: u64,
        letters: Vec<u64>,
        summarized: usize,
    },
    Missed(Vec<Missed>),
    Submitted(Option<Submitted>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submitted {
    pub batch: String,
    pub item: String,
    pub model: String,
    pub fallback: bool,
    pub billed: bool,
    pub rounds: u32,
    pub failures: u32,
    pub schema_failures: u32,
    pub no_tools: bool,
    pub user: Option<User>,
    pub messages: Vec<Message>,
    pub betas: Vec<String>,
    pub reminders: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missed {
    Compacted(String),
    Rewound(usize),
    Spent(Spent),
}

impl Record {
    /// The oldest format that has this type of record. The list of format 1 is closed.
    pub fn first_format(&self) -> u64 {
        match self {
            Self::Build { .. }
            | Self::Epoch { .. }
            | Self::Controls { .. }
            | Self::Choices(_)
            | Self::Instructed(_)
            | Self::Reminded(_)
            | Self::InstructionsKept(_)
            | Self::Input(_)
            | Self::InputDropped(_)
            | Self::Approved(_)
            | Self::Started(_)
            | Self::Finished(_)
            | Self::Sealed(_)
            | Self::ThinkingDropped(_)
            | Self::Spent(_) => 1,
            _ => 2,
        }
    }
}

/// The whole state, with all that a reader would have learnt from the records ahead of it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    pub format: u64,
    /// Its own number, counted from 0.
    pub number: u64,
    /// The checksum of the record before.
    pub follows: String,
    /// The time of the first record.
    #[serde(default, skip_serializing_if = "is_default")]
    pub created: Option<u64>,
    pub records: Vec<Record>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choices {
    pub drop_block: bool,
    pub model: Option<String>,
    pub container: Option<String>,
    pub cost_cap: Option<u64>,
    pub compact: bool,
    pub resting: bool,
    pub baseline: u64,
    pub budget_used: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub chosen: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub switches: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub focus: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub revisions: u8,
    #[serde(default, skip_serializing_if = "is_default")]
    pub complaints: u8,
    #[serde(default, skip_serializing_if = "is_default")]
    pub feedback: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub demands: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub user_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    AsDeclared,
    Allowed,
    Held(Option<String>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlotText {
    pub name: String,
    pub text: Arc<str>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Origin {
    pub model: String,
    pub request_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prefix {
    pub system: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocks: Option<Vec<Arc<str>>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<SlotText>,
    pub tools: Vec<Tool>,
    pub effort: Option<String>,
    pub betas: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub name: String,
    pub definition: Raw,
    pub deferred: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Head {
    pub message: Message,
    pub end: End,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finished {
    pub id: String,
    pub result: Raw,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sealed {
    pub user: Option<User>,
    pub messages: Vec<Message>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub betas: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reminders: usize,
    pub end: End,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub void: Vec<Finished>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub restart: bool,
    pub message_id: Option<String>,
    pub context_tokens: u64,
    pub task_tokens: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_key: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    pub inputs: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub late: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra: Vec<Raw>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub marked: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Message {
    pub json: Raw,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub marked: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unshown: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Notice {
    System(Arc<str>),
    Add(String),
    Define { name: String, definition: Raw, hidden: bool },
    Remove(String),
    Effort(String),
    Mode(Option<Mode>),
    Instructed(Span),
    Text(SlotText),
    TextEnded(String),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mode {
    pub name: String,
    pub instruct: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Span {
    pub from: usize,
    pub to: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct End {
    pub then: Then,
    pub turns: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Then {
    Rest,
    Calls,
    Paused,
    Cut,
    Interrupted,
    Waiting,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spent {
    pub models: BTreeMap<String, Line>,
    pub requests: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub refusals: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fallbacks: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub thinking_dropped: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub compactions: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub context: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
    pub web_searches: u64,
    pub cost: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListedTool {
    pub name: String,
    pub description: String,
    pub schema: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Format {
    pub name: String,
    pub schema: Raw,
    pub wrapped: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Unknown,
    Running,
    Waiting,
    Answered,
    Finished,
    Failed(ErrorKind),
    Cancelled,
    CancelledWhileWaiting,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnedDown {
    Refused,
    Rejected,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub blocks: Vec<Raw>,
    pub model: String,
    pub request_id: Option<String>,
    pub format: Option<Format>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    pub message: Message,
    pub signed_by: Option<String>,
    pub cut: Option<Cut>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaitingSummary {
    pub summary: Option<Summary>,
    pub due_replies: usize,
    pub due_tokens: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cut {
    pub at: usize,
    pub starts_turn: bool,
    pub turns: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thread {
    None,
    Held(u32),
    Replayed(u32),
    Unsupported,
}
