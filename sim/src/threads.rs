//! Conversations that the server holds, so that a client sends only what is new.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::time::Duration;

use super::call::Call;
use super::delivery::Delivered;
use super::json::{Json, hash, mix, quote};
use super::prompt::FIVE_MINUTES;
use super::rejection::{Checked, Rejection, require};
use super::reply::Reply;

/// By the id of the reply that each ends with.
#[derive(Default)]
pub(super) struct Threads(HashMap<String, Thread>);

enum Thread {
    Open(Box<Held>),
    Continued(Delivered),
    Expired,
}

struct Held {
    /// The `system` and `tools` fields, each followed by a comma.
    head: String,
    messages: Vec<String>,
    fingerprint: u64,
    since: Duration,
    delivered: Delivered,
}

/// A request to continue a thread, written out in full.
pub(super) struct Resolved {
    pub(super) body: String,
    pub(super) inherited: usize,
}

impl Threads {
    pub(super) fn resolve(
        &self,
        body: &Json,
        betas: &[String],
        now: Duration,
    ) -> Checked<Option<Resolved>> {
        let thread = &body["thread"];
        if !thread.is_set() || thread.kind() == "create" {
            return Ok(None);
        }
        require!(
            thread.kind() == "continue",
            "thread.type: Input should be 'create' or 'continue'"
        );
        for key in ["system", "tools"] {
            require!(!body[key].is_present(), "{key}: not permitted when continuing a thread");
        }
        let held = self.held(thread["previous_message_id"].text(), now)?;
        if held.fingerprint != fingerprint(body, betas) {
            let message = "The request's settings differ from those of the thread.";
            return Err(Rejection::coded("thread_fingerprint_mismatch", message));
        }
        let mut full = format!("{{{}", held.head);
        for (key, value) in body.fields().iter().filter(|(key, _)| key != "messages") {
            let _ = write!(full, "{}:{},", quote(key), value.raw);
        }
        let new = body["messages"].items().iter().map(|message| message.raw);
        let messages: Vec<_> = held.messages.iter().map(String::as_str).chain(new).collect();
        let _ = write!(full, r#""messages":[{}]}}"#, messages.join(","));
        Ok(Some(Resolved { body: full, inherited: held.messages.len() }))
    }

    fn held(&self, id: &str, now: Duration) -> Checked<&Held> {
        let not_found = |excused| Rejection {
            code: Some("thread_not_found".into()),
            excused,
            ..Rejection::new(404, format!("No thread ends with the message '{id}'."))
        };
        match self.0.get(id) {
            None => Err(not_found(false)),
            Some(Thread::Open(held)) if held.delivered.get() != Some(&true) => {
                Err(not_found(false))
            }
            Some(Thread::Open(held)) if now < held.since.saturating_add(FIVE_MINUTES) => Ok(held),
            Some(Thread::Open(_) | Thread::Expired) => Err(not_found(true)),
            // A client whose reply broke off cannot know whether its request used up the id.
            Some(Thread::Continued(delivered)) => {
                let (code, excused) = match delivered.get() {
                    None => ("thread_continue_in_flight", true),
                    Some(whole) => ("thread_already_continued", !whole),
                };
                let message = format!("The message '{id}' has been continued before.");
                Err(Rejection { excused, ..Rejection::coded(code, message) })
            }
        }
    }

    /// Uses up the id that the request continued, and holds the conversation under the reply's.
    pub(super) fn advance(&mut self, call: &Call, reply: &Reply, sent: &Delivered, now: Duration) {
        let body = call.body;
        if let Some(previous) = self.0.get_mut(body["thread"]["previous_message_id"].text()) {
            *previous = Thread::Continued(sent.clone());
        }
        let cut_call = reply.blocks.last().is_some_and(|block| block.kind == "tool_use");
        let is_dead_end = match &*reply.stop_reason {
            "refusal" | "schema_enforcement_failed" => true,
            "max_tokens" if cut_call => true,
            _ => reply.model != body["model"].text(),
        };
        if !body["thread"].is_set() || is_dead_end {
            return;
        }
        let mut head = String::new();
        for key in ["system", "tools"].into_iter().filter(|key| body[key].is_set()) {
            let _ = write!(head, r#""{key}":{},"#, body[key].raw);
        }
        let mut messages: Vec<_> = body["messages"].items().iter().map(|m| m.raw.into()).collect();
        let kept = reply.blocks.iter().filter(|block| match &*block.kind {
            "text" => !block.json.contains(r#""text":"""#),
            "thinking" => !block.json.ends_with(r#""signature":""}"#),
            "compaction" => !block.json.contains(r#""compaction","content":"""#),
            _ => true,
        });
        let kept: Vec<_> = kept.map(|block| block.json.as_str()).collect();
        if !kept.is_empty() {
            messages.push(format!(r#"{{"role":"assistant","content":[{}]}}"#, kept.join(",")));
        }
        let fingerprint = fingerprint(body, call.betas);
        let held = Held { head, messages, fingerprint, since: now, delivered: sent.clone() };
        self.0.insert(reply.id.clone(), Thread::Open(Box::new(held)));
    }

    /// Above `most` threads, keeps only the newer half, as far as they can be continued.
    pub(super) fn limit(&mut self, most: usize, now: Duration) {
        if self.0.len() <= most {
            return;
        }
        let mut open: Vec<_> = (self.0.drain())
            .filter_map(|(id, thread)| match thread {
                Thread::Open(held) if now < held.since.saturating_add(FIVE_MINUTES) => {
                    Some((id, held))
                }
                _ => None,
            })
            .collect();
        open.sort_by_key(|(_, held)| held.since);
        let newest = open.into_iter().rev().take(most / 2);
        self.0.extend(newest.map(|(id, held)| (id, Thread::Open(held))));
    }

    pub(super) fn expire(&mut self) {
        self.0.values_mut().for_each(|thread| *thread = Thread::Expired);
    }
}

/// The digest of what must stay the same along a thread.
fn fingerprint(body: &Json, betas: &[String]) -> u64 {
    let fields = [
        "model",
        "tool_choice",
        "thinking",
        "mcp_servers",
        "context_management",
        "output_config",
        "cache_control",
    ];
    let betas = betas.iter().fold(0_u64, |all, beta| all.wrapping_add(hash(beta)));
    let others = [body["container"]["skills"].digest(), body["fallbacks"].is_set().into()];
    fields.map(|key| body[key].digest()).into_iter().chain(others).fold(betas, mix)
}
