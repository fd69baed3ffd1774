//! The serialized form of an event. It is public API: a member can be added, and none can change.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use super::event::Event;
use super::pending::Need;
use crate::usage::Usage;

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (kind, members) = parts(self);
        let members = members.as_object().into_iter().flatten();
        let mut object = serializer.serialize_map(Some(1 + members.clone().count()))?;
        object.serialize_entry("type", kind)?;
        for (key, value) in members {
            object.serialize_entry(key, value)?;
        }
        object.end()
    }
}

fn parts(event: &Event) -> (&'static str, Value) {
    use Event::*;

    match event {
        Input { content, turn } => ("input", json!({ "content": content, "turn": turn })),
        InputDropped { content } => ("input_dropped", json!({ "content": content })),
        InputBlocked { reason } => ("input_blocked", json!({ "reason": reason })),
        Rewound { turn } => ("rewound", json!({ "turn": turn })),
        ReplyStarted => ("reply_started", json!({})),
        Text(text) => ("text", json!({ "text": text })),
        Thinking(text) => ("thinking", json!({ "text": text })),
        Progress(text) => ("progress", json!({ "text": text })),
        Citation(it) => (
            "citation",
            json!({
                "start": it.span().start,
                "end": it.span().end,
                "cited_text": it.cited_text(),
                "title": it.title(),
                "url": it.url(),
                "json": it.json(),
            }),
        ),
        ToolInput { id, name, input } => ("tool_input", call(id, name, input)),
        ServerToolStarted { id, name, input } => ("server_tool_started", call(id, name, input)),
        ServerToolFinished { id, result, is_error } => {
            ("server_tool_finished", json!({ "id": id, "result": result, "is_error": is_error }))
        }
        Discard => ("discard", json!({})),
        CallWaiting(it) => (
            "call_waiting",
            json!({
                "id": it.id(),
                "name": it.name(),
                "input": it.input(),
                "needs": match it.needs() {
                    Need::Approval => "approval",
                    Need::Result => "result",
                },
                "reason": it.reason(),
                "note": it.note(),
            }),
        ),
        ToolStarted { id, name, input } => ("tool_started", call(id, name, input)),
        ToolProgress { id, text } => ("tool_progress", json!({ "id": id, "text": text })),
        Subagent { id, event } => ("subagent", json!({ "id": id, "event": event })),
        ToolFinished { id, name, output, is_error } => (
            "tool_finished",
            json!({ "id": id, "name": name, "output": output, "is_error": is_error }),
        ),
        ToolUnavailable { name, reason } => {
            ("tool_unavailable", json!({ "name": name, "reason": reason }))
        }
        SupplyIgnored { id } => ("supply_ignored", json!({ "id": id })),
        Queued { batch } => ("queued", json!({ "batch": batch })),
        RemoteIgnored { reason } => ("remote_ignored", json!({ "reason": reason })),
        Retrying { attempt, delay, cause } => {
            let delay = u64::try_from(delay.as_millis()).unwrap_or(u64::MAX);
            ("retrying", json!({ "attempt": attempt, "delay_ms": delay, "cause": cause.message() }))
        }
        SteppedDown => ("stepped_down", json!({})),
        ThinkingDropped { path, reason } => {
            ("thinking_dropped", json!({ "path": path, "reason": reason }))
        }
        ThinkingStale { path } => ("thinking_stale", json!({ "path": path })),
        Refused { model, refusal } => (
            "refused",
            json!({
                "model": model,
                "category": refusal.category(),
                "explanation": refusal.explanation(),
                "recommended_model": refusal.recommended_model(),
            }),
        ),
        Fallback { from, to, credit } => {
            ("fallback", json!({ "from": from, "to": to, "credit": credit }))
        }
        Compacting => ("compacting", json!({})),
        Compacted { summary } => ("compacted", json!({ "summary": summary })),
        CompactionFailed { reason } => ("compaction_failed", json!({ "reason": reason })),
        ContextEdited { edit, cleared, tokens } => {
            ("context_edited", json!({ "edit": edit, "cleared": cleared, "tokens": tokens }))
        }
        CacheMiss { reason, tokens } => {
            ("cache_miss", json!({ "reason": reason, "tokens": tokens }))
        }
        Spent { usage, context, inherited } => {
            ("spent", json!({ "usage": totals(usage), "context": context, "inherited": inherited }))
        }
        Stopped { by } => ("stopped", json!({ "by": by })),
        Done(reply) => (
            "done",
            json!({ "text": reply.text(), "model": reply.model(), "usage": totals(reply.usage()) }),
        ),
    }
}

fn call(id: &str, name: &str, input: &str) -> Value {
    json!({ "id": id, "name": name, "input": input })
}

fn totals(usage: &Usage) -> Value {
    json!({
        "input": usage.input(),
        "output": usage.output(),
        "cache_read": usage.cache_read(),
        "cache_write": usage.cache_write(),
        "web_searches": usage.web_searches(),
        "requests": usage.requests(),
        "cost": usage.cost(),
    })
}
