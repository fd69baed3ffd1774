//! Assembling a request from stored bytes. History is never serialised twice.

use bytes::Bytes;

use super::delta::ThinkingDisplay;
use super::settings::Settings;
use super::spec::{Purpose, RequestSpec};
use super::thread::ThreadUse;
use crate::agent::declaration::{Cache, Speed};
use crate::agent::plan::Plan;
use crate::api::BatchItem;
use crate::json::Writer;
use crate::model::Model;
use crate::state::{State, Thread};
use crate::transcript::{Message, estimate_tokens};

/// A request, but for what depends on the platform: the URL, the credential, and the opening of
/// the body with `stream` and the ids of models.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub model: Model,
    pub fast: bool,
    /// The models that the server is to try after a refusal.
    pub fallbacks: &'static [Model],
    pub betas: Vec<String>,
    /// The rest of the body, from the comma ahead of its next member to its closing brace.
    pub members: Vec<Bytes>,
    pub thread: Option<ThreadUse>,
    /// How to show its reply; `None` if that is not for people.
    pub display: Option<ThinkingDisplay>,
    pub load: Load,
    pub route: Route,
}

/// How a request gets its response.
#[derive(Clone, Debug)]
pub(crate) enum Route {
    Direct,
    /// It is put into a batch.
    Batch,
    /// It is in one already, and only its result has to be fetched.
    Queued(BatchItem),
}

/// What a request asks of a rate limit and of the cache.
#[derive(Clone, Debug, Default)]
pub(crate) struct Load {
    /// About how many of its tokens no cache can have, beside those of `prefix`.
    pub fresh_tokens: u64,
    /// In a first request, the parts of the prefix that other sessions may be writing to the cache.
    pub prefix: Vec<Bytes>,
    /// Whether it would go at standard speed sooner than wait.
    pub steps_down: bool,
}

/// Writes a request. `thread` is what the server holds.
pub(crate) fn encode(plan: &Plan, state: &State, spec: &RequestSpec, thread: Thread) -> Request {
    let route = match (spec.purpose, &state.submission) {
        (Purpose::Turn, Some(submission)) => Route::Queued(submission.item.clone()),
        (Purpose::Turn, None) if plan.service.is_batched => Route::Batch,
        _ => Route::Direct,
    };
    let thread = if let Route::Direct = route { thread } else { Thread::Unsupported };
    let mut settings = Settings::new(plan, state, spec);
    let thread = ThreadUse::of(plan, state, spec, thread, &mut settings);
    let marker = match plan.declaration.cache {
        Cache::Off => "",
        Cache::FiveMinutes => r#","cache_control":{"type":"ephemeral"}"#,
        Cache::OneHour => r#","cache_control":{"type":"ephemeral","ttl":"1h"}"#,
    };
    // Markers in messages would pile up in a thread, so there the server places one itself.
    let (top_marker, message_marker) = if thread.is_some() { (marker, "") } else { ("", marker) };
    let thread_member = Writer::default().maybe("thread", thread.as_ref().map(ThreadUse::json));
    let Settings { steady, varying, betas, fallbacks, .. } = settings;
    let head = [&steady, &varying, top_marker, &thread_member.members()].concat();

    let (mut members, mut messages) = (vec![Bytes::from(head)], Vec::new());
    if thread.as_ref().is_none_or(ThreadUse::creates) {
        let history = spec.history(state);
        history.write_prefix(marker, &mut members);
        history.write_messages(spec.messages, message_marker, &mut messages);
    }
    let load = load(plan, state, spec, write_new(state, spec, message_marker, &mut messages));
    // Every message stands behind a comma, which the first must not.
    if let Some(first) = messages.first_mut() {
        *first = first.slice(1..);
    }
    members.push(Bytes::from_static(br#","messages":["#));
    members.extend(messages.into_iter().filter(|piece| !piece.is_empty()));
    members.push(Bytes::from_static(b"]}"));
    let display = (spec.purpose == Purpose::Turn).then(|| ThinkingDisplay::of(plan.declaration));
    Request {
        model: spec.model,
        fast: spec.fast,
        fallbacks,
        betas,
        members,
        thread,
        display,
        load,
        route,
    }
}

fn load(plan: &Plan, state: &State, spec: &RequestSpec, new_tokens: u64) -> Load {
    let is_cached = plan.declaration.cache != Cache::Off;
    let is_first = is_cached && spec.messages == 0 && !spec.model.is_compatible();
    Load {
        fresh_tokens: new_tokens.saturating_add(if is_cached { 0 } else { state.size.context }),
        prefix: if is_first { spec.history(state).prefix_parts().collect() } else { Vec::new() },
        steps_down: spec.fast && plan.declaration.speed == Speed::FastOrStandard,
    }
}

/// Adds the messages that are not sealed yet to `pieces`, each behind a comma. Returns about how
/// many tokens they have.
fn write_new(
    state: &State,
    spec: &RequestSpec,
    marker: &'static str,
    pieces: &mut Vec<Bytes>,
) -> u64 {
    let mut tokens = 0;
    let user = spec.tail.user.as_ref().map(|part| state.user_message(part, spec.results));
    // Another history has another prefix, which may lack the wait tool.
    let user = user.map(|user| if spec.history.is_some() { user.flattened() } else { user });
    for message in user.into_iter().chain(spec.tail.system.iter().cloned()).chain(spec.prefill()) {
        tokens += estimate_tokens(&message.json);
        let mut json = Bytes::from(message.json);
        pieces.push(",".into());
        if message.marked && json.ends_with(Message::CLOSING.as_bytes()) {
            pieces.extend([json.split_to(json.len() - Message::CLOSING.len()), marker.into()]);
        }
        pieces.push(json);
    }
    tokens
}
