//! Assembling a request from stored bytes. History is never serialised twice.

use bytes::Bytes;

use super::settings::Settings;
use crate::agent::declaration::Cache;
use crate::json::Writer;
use crate::model::Model;
use crate::transcript::{Message, Outbox};
use crate::turn::{Draft, Machine};

/// A request, but for what depends on the platform: the URL, the credential, and the opening of
/// the body with `stream` and the ids of models.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub model: Model,
    /// The models that the server is to try after a refusal.
    pub fallbacks: &'static [Model],
    pub betas: Vec<String>,
    /// The rest of the body, from the comma ahead of its next member to its closing brace.
    pub members: Vec<Bytes>,
}

/// What a platform offers beyond the request that all of them take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    pub server_fallback: bool,
    pub threads: bool,
    pub cache_diagnostics: bool,
}

/// How a request relates to a conversation that the server holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Thread<'a> {
    None,
    Create,
    Continue(&'a str),
}

impl Request {
    /// A request that carries the whole conversation.
    pub fn new(machine: &Machine, draft: &Draft, abilities: Abilities) -> Self {
        Self::assemble(machine, draft, Settings::new(machine, draft, abilities), Thread::None)
    }

    pub(super) fn assemble(
        machine: &Machine,
        draft: &Draft,
        settings: Settings,
        thread: Thread<'_>,
    ) -> Self {
        let history = draft.history.as_deref().unwrap_or(&machine.state.history);
        let marker = match machine.plan.declaration.cache {
            Cache::Off => "",
            Cache::FiveMinutes => r#","cache_control":{"type":"ephemeral"}"#,
            Cache::OneHour => r#","cache_control":{"type":"ephemeral","ttl":"1h"}"#,
        };
        // Markers in messages would pile up in a thread, so there the server places one itself.
        let (top_marker, message_marker) = match thread {
            Thread::None => ("", marker),
            _ => (marker, ""),
        };
        let thread_member = Writer::default().maybe(
            "thread",
            match thread {
                Thread::None => None,
                Thread::Create => Some(Writer::typed("create").finish()),
                Thread::Continue(id) => {
                    Some(Writer::typed("continue").text("previous_message_id", id).finish())
                }
            },
        );
        let Settings { steady, varying, betas, fallbacks } = settings;
        let head = [&steady, &varying, top_marker, &thread_member.members()].concat();

        let (mut members, mut messages) = (vec![Bytes::from(head)], Vec::new());
        if !matches!(thread, Thread::Continue(_)) {
            history.write_prefix(marker, &mut members);
            history.write_messages(draft.messages, message_marker, &mut messages);
        }
        write_new(machine, draft, message_marker, &mut messages);
        // Every message stands behind a comma, which the first must not.
        if let Some(first) = messages.first_mut() {
            *first = first.slice(1..);
        }
        members.push(Bytes::from_static(br#","messages":["#));
        members.extend(messages.into_iter().filter(|piece| !piece.is_empty()));
        members.push(Bytes::from_static(b"]}"));
        Self { model: draft.model, fallbacks, betas, members }
    }
}

/// Adds the messages that are not sealed yet to `pieces`, each behind a comma.
fn write_new(machine: &Machine, draft: &Draft, marker: &'static str, pieces: &mut Vec<Bytes>) {
    let empty = Outbox::default();
    let outbox = if draft.results { &machine.state.outbox } else { &empty };
    let user = draft.tail.user.as_ref().map(|part| outbox.user_message(part));
    let prefill = draft.detour.as_ref().and_then(|detour| detour.prefill());
    for message in user.into_iter().chain(draft.tail.system.iter().cloned()).chain(prefill) {
        let mut json = Bytes::from(message.json);
        pieces.push(",".into());
        if message.marked && json.ends_with(Message::CLOSING.as_bytes()) {
            pieces.extend([json.split_to(json.len() - Message::CLOSING.len()), marker.into()]);
        }
        pieces.push(json);
    }
}
