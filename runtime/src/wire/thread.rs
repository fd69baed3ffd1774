//! Sending only what is new, while the server holds the rest.
//!
//! The transcript knows nothing of this, and whenever there is doubt about what the server holds,
//! the whole history goes again.

use super::settings::Settings;
use super::spec::{Purpose, RequestSpec};
use crate::agent::plan::Plan;
use crate::api::{Block, Response, beta};
use crate::error::{Error, ErrorKind};
use crate::json::Writer;
use crate::model::Feature;
use crate::state::{State, Thread};
use crate::transcript::estimate_tokens;

/// How the API complains of new messages that have arrived without their history.
const WITHOUT_HISTORY: [&str; 3] =
    ["unexpected `tool_use_id`", "at least one message is required", "references unknown tool"];

/// The signs of content whose bytes say nothing about its tokens.
const OF_UNKNOWN_SIZE: [&str; 3] =
    [r#""file_id":"#, r#""media_type":"application/pdf""#, r#"{"type":"url","#];

/// How one request uses a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ThreadUse {
    /// A checksum of what has to stay the same from one request of a thread to the next.
    settings: u32,
    /// `None` if it creates the thread.
    continues: Option<Continuation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Continuation {
    reply: String,
    /// The tokens that the thread holds.
    held: u64,
    /// Whether the thread was made in place of one that the server had lost.
    is_replay: bool,
}

/// What an error says about the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ThreadFault {
    Lost,
    /// It cannot be continued from here, or with these settings.
    Spent,
    /// A new one would fare no better.
    Hopeless,
}

impl ThreadUse {
    /// `None` if the request goes without a thread. Otherwise `settings` gain the beta.
    pub(super) fn of(
        plan: &Plan,
        state: &State,
        spec: &RequestSpec,
        thread: Thread,
        settings: &mut Settings,
    ) -> Option<Self> {
        let wanted = plan.declaration.threads && plan.features(&spec.model).has(Feature::Threads);
        if !wanted
            || thread == Thread::Unsupported
            || spec.purpose != Purpose::Turn
            || settings.needs_whole_history
        {
            return None;
        }
        settings.betas.push(beta::THREADS.into());
        let mut checksum = crc32fast::Hasher::new();
        let parts = [spec.model.id(), if spec.fast { "fast" } else { "" }, &settings.steady];
        let parts = parts.into_iter().chain(settings.betas.iter().map(String::as_str));
        parts.for_each(|part| checksum.update(part.as_bytes()));
        let settings = checksum.finalize();

        let (held, is_replay) = (state.size.context, thread == Thread::Replayed(settings));
        let is_held = is_replay || thread == Thread::Held(settings);
        // A new epoch has no last reply.
        let reply = state.size.message_id.clone();
        let reply = reply.filter(|_| is_held && is_small(state, spec) && !may_shrink(plan, spec));
        Some(Self {
            settings,
            continues: reply.map(|reply| Continuation { reply, held, is_replay }),
        })
    }

    pub(super) fn creates(&self) -> bool {
        self.continues.is_none()
    }

    pub(super) fn json(&self) -> String {
        match &self.continues {
            Some(it) => Writer::typed("continue").text("previous_message_id", &it.reply).finish(),
            None => Writer::typed("create").finish(),
        }
    }

    /// What the server holds once the reply has been sealed just as it came.
    pub fn held(&self, is_replay: bool) -> Thread {
        if is_replay { Thread::Replayed(self.settings) } else { Thread::Held(self.settings) }
    }

    /// Whether the model has read too little to have seen the thread. Some gateways drop the
    /// field, and the new messages then pass for a whole conversation.
    pub fn was_ignored(&self, got: &Response) -> bool {
        let (context, output) = got.context();
        self.continues.as_ref().is_some_and(|it| context.saturating_sub(output) < it.held / 2)
    }

    pub fn fault(&self, error: &Error) -> Option<ThreadFault> {
        let code = error.code().filter(|code| code.starts_with("thread_"));
        let Some(continuation) = &self.continues else {
            return code.map(|_| ThreadFault::Hopeless);
        };
        match code {
            Some("thread_unsupported_request") => Some(ThreadFault::Hopeless),
            // A server that loses the replay too cannot store this conversation.
            Some("thread_not_found") if continuation.is_replay => Some(ThreadFault::Hopeless),
            Some("thread_not_found") => Some(ThreadFault::Lost),
            Some(_) => Some(ThreadFault::Spent),
            None => {
                let misses = WITHOUT_HISTORY.iter().any(|words| error.message().contains(words));
                (error.kind() == ErrorKind::Rejected && misses).then_some(ThreadFault::Hopeless)
            }
        }
    }
}

/// Whether the new messages are at most a quarter of what is held. Beyond that a thread saves
/// little, and [`ThreadUse::was_ignored`] could not tell.
fn is_small(state: &State, spec: &RequestSpec) -> bool {
    let user = spec.tail.user.iter().flat_map(|user| state.unsealed().chain(&user.extra));
    let system = spec.tail.system.iter().map(|message| message.json.as_str());
    let is_known = |json: &str| !OF_UNKNOWN_SIZE.iter().any(|sign| json.contains(sign));
    let tokens = |json: &str| is_known(json).then(|| estimate_tokens(json));
    let new: Option<u64> = user.map(Block::json).chain(system).map(tokens).sum();
    new.is_some_and(|new| new <= state.size.context / 4)
}

/// Older models stop reading their thinking once the user speaks, which would look like a thread
/// that was ignored.
fn may_shrink(plan: &Plan, spec: &RequestSpec) -> bool {
    spec.inputs() > 0
        && plan.thinks(&spec.model)
        && !plan.features(&spec.model).has(Feature::AdaptiveThinking)
}
