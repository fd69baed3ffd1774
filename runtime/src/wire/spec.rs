//! A request that has been decided, and is not yet written.

use std::sync::Arc;

use crate::agent::plan::Plan;
use crate::agent::schema::AnswerFormat;
use crate::api::Block;
use crate::model::{Level, Model};
use crate::state::State;
use crate::transcript::{History, Message, Role, Tail};

#[derive(Clone, Debug)]
pub(crate) struct RequestSpec {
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
    pub format: Option<Arc<AnswerFormat>>,
    pub fast: bool,
    /// A checksum of the declared settings that the cache depends on; `None` if that is off.
    pub cached_as: Option<u32>,
    /// The context size at which the server is to compact.
    pub threshold: Option<u64>,
    /// The instructions for this one summary, in place of the declared ones.
    pub focused: Option<String>,
    /// Whether the client sends it because another model has declined.
    pub is_fallback: bool,
    /// The token that came with that refusal.
    pub credit: Option<String>,
    /// The refused content that the model is to continue.
    pub continued: Vec<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Turn,
    Count,
    /// A summary that is asked for like any reply.
    Summary,
    SignedSummary,
}

impl RequestSpec {
    pub fn prefill(&self) -> Option<Message> {
        (!self.continued.is_empty()).then(|| Message::new(Role::Assistant, &self.continued))
    }

    /// A checksum of the lasting settings that its messages are cached under, or 0 if they are not.
    pub fn cache_key(&self) -> u32 {
        self.cached_as.map_or(0, |declared| {
            let mut key = crc32fast::Hasher::new_with_initial(declared);
            key.update(self.model.id().as_bytes());
            key.update(self.effort.map_or("", Level::name).as_bytes());
            key.update(&[self.fast.into()]);
            key.finalize()
        })
    }

    /// Whether the API may have to hold the reply to a schema.
    pub fn has_schema(&self, plan: &Plan) -> bool {
        self.format.is_some() || plan.declaration.tools.iter().any(|tool| tool.strict)
    }

    /// How many blocks of the waiting input go with it.
    pub fn inputs(&self) -> usize {
        self.tail.user.as_ref().map_or(0, |user| user.inputs)
    }

    pub(super) fn history<'a>(&'a self, state: &'a State) -> &'a History {
        self.history.as_deref().unwrap_or(&state.history)
    }
}
