//! Assembling a request from stored bytes. History is never serialised twice.

use bytes::Bytes;

use super::delta::ThinkingDisplay;
use super::settings::Settings;
use super::spec::{Purpose, RequestSpec};
use super::thread::ThreadUse;
use crate::agent::declaration::Cache;
use crate::agent::plan::Plan;
use crate::json::Writer;
use crate::model::Model;
use crate::state::{State, Thread};
use crate::transcript::Message;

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
}

/// Writes a request. `thread` is what the server holds.
pub(crate) fn encode(plan: &Plan, state: &State, spec: &RequestSpec, thread: Thread) -> Request {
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
    write_new(state, spec, message_marker, &mut messages);
    // Every message stands behind a comma, which the first must not.
    if let Some(first) = messages.first_mut() {
        *first = first.slice(1..);
    }
    members.push(Bytes::from_static(br#","messages":["#));
    members.extend(messages.into_iter().filter(|piece| !piece.is_empty()));
    members.push(Bytes::from_static(b"]}"));
    let display = (spec.purpose == Purpose::Turn).then(|| ThinkingDisplay::of(plan.declaration));
    Request { model: spec.model, fast: spec.fast, fallbacks, betas, members, thread, display }
}

/// Adds the messages that are not sealed yet to `pieces`, each behind a comma.
fn write_new(state: &State, spec: &RequestSpec, marker: &'static str, pieces: &mut Vec<Bytes>) {
    let user = spec.tail.user.as_ref().map(|part| state.user_message(part, spec.results));
    // Another history has another prefix, which may lack the wait tool.
    let user = user.map(|user| if spec.history.is_some() { user.flattened() } else { user });
    for message in user.into_iter().chain(spec.tail.system.iter().cloned()).chain(spec.prefill()) {
        let mut json = Bytes::from(message.json);
        pieces.push(",".into());
        if message.marked && json.ends_with(Message::CLOSING.as_bytes()) {
            pieces.extend([json.split_to(json.len() - Message::CLOSING.len()), marker.into()]);
        }
        pieces.push(json);
    }
}
