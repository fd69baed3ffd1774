//! `indelible show`: a journal as a conversation.

use std::collections::HashMap;
use std::fmt::Write as _;

use indelible::{Event, MessageRef, Role, StoredSession, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::fallible::Fallible;
use crate::journal_path::JournalPath;
use crate::terminal::{self, counted, escape};

pub(super) async fn run(journal: &JournalPath) -> Fallible<()> {
    let (session, damage) = journal.read().await?;
    print(&session)?;
    damage.map_or(Ok(()), |damage| Err(damage.to_string()))
}

fn print(session: &StoredSession) -> Fallible<()> {
    let mut page = Page::default();
    let (mut system, mut context) = (None, Vec::new());
    for (index, transcript) in session.epochs().enumerate() {
        if index > 0 {
            page.heading("--- the conversation starts anew, with what follows as its history ---");
        }
        let is_new = system.replace(transcript.system()) != Some(transcript.system());
        if is_new && !transcript.system().is_empty() {
            page.heading("system prompt");
            page.text(1, transcript.system());
        }
        let earlier = std::mem::replace(&mut context, transcript.context().collect());
        for (name, text) in context.iter().filter(|slot| !earlier.contains(slot)) {
            page.heading("context");
            page.label(1, name);
            page.text(2, text);
        }
        transcript.messages().for_each(|message| page.message(message));
    }
    page.waiting(session);
    page.state(session);
    page.usage(session.usage());
    terminal::print(page.0.trim_start())
}

/// Only headings start at the margin, so no text can pass for one.
#[derive(Default)]
struct Page(String);

impl Page {
    fn heading(&mut self, heading: &str) {
        let _ = writeln!(self.0, "\n{heading}");
    }

    fn text(&mut self, depth: usize, text: &str) {
        for line in text.lines() {
            let indent = if line.is_empty() { 0 } else { 2 * depth };
            let _ = writeln!(self.0, "{:indent$}{}", "", escape(&line.replace('\t', "    ")));
        }
    }

    fn label(&mut self, depth: usize, label: &str) {
        self.text(depth, &escape(&format!("[{label}]")));
    }

    fn message(&mut self, message: MessageRef) {
        self.heading(&message.role().to_string());
        if let Ok(json) = serde_json::from_str::<Value>(message.json()) {
            if let Some(effort) = json["output_config"]["effort"].as_str() {
                self.label(1, &format!("effort {effort}"));
            }
            if json["clear_at"] == "next_user_message" {
                self.label(1, "until the next user message");
            }
        }
        // Citations cut a reply's sentences into many blocks.
        let blocks: Vec<_> = message.blocks().collect();
        let is_reply = message.role() == Role::Assistant;
        for run in blocks.chunk_by(|a, b| is_reply && a.kind() == "text" && b.kind() == "text") {
            match run {
                [block] => self.raw_block(block.json()),
                _ => self.text(1, &run.iter().filter_map(|it| it.text()).collect::<String>()),
            }
        }
    }

    fn raw_block(&mut self, json: &str) {
        /// The arguments of a call are shown as the model has spelt them.
        #[derive(Deserialize)]
        struct Call<'a> {
            #[serde(borrow)]
            input: &'a RawValue,
        }

        let Ok(mut block @ Value::Object(_)) = serde_json::from_str(json) else {
            return self.text(1, json);
        };
        if let Ok(Call { input }) = serde_json::from_str(json) {
            block["input"] = input.get().into();
        }
        self.block(1, &block);
    }

    fn block(&mut self, depth: usize, block: &Value) {
        let (tool, source) = (&block["tool"], &block["source"]);
        let tool = tool["name"].as_str().unwrap_or(text(&tool["definition"]["name"]));
        let (label, body) = match text(&block["type"]) {
            "text" => return self.text(depth, text(&block["text"])),
            "thinking" => ("thinking".into(), text(&block["thinking"])),
            "compaction" => ("summary".into(), text(&block["content"])),
            "tool_use" | "server_tool_use" | "mcp_tool_use" => {
                let (name, id) = (text(&block["name"]), text(&block["id"]));
                (format!("call {name}, {id}"), text(&block["input"]))
            }
            "tool_result" => {
                let kind = match text(&block["status"]) {
                    "running" => "running",
                    status if status == "failed" || block["is_error"] == true => "error",
                    _ => "result",
                };
                (format!("{kind}, {}", text(&block["tool_use_id"])), text(&block["content"]))
            }
            "tool_addition" => (format!("offer {tool}"), ""),
            "tool_removal" => (format!("withdraw {tool}"), ""),
            "fallback" => (format!("fallback to {}", text(&block["to"]["model"])), ""),
            kind => {
                let details = [&block["title"], &block["url"], &source["media_type"]];
                let details = details.into_iter().chain([&source["file_id"]]);
                let words: Vec<_> =
                    [kind].into_iter().chain(details.filter_map(Value::as_str)).collect();
                (words.join(", "), text(&block["content"]["stdout"]))
            }
        };
        self.label(depth, &label);
        self.text(depth + 1, body);
        items(&block["content"]).for_each(|inner| self.block(depth + 1, inner));
    }

    /// What is stored but has had no reply yet.
    fn waiting(&mut self, session: &StoredSession) {
        let reply =
            session.transcript().messages().last().filter(|it| it.role() == Role::Assistant);
        let calls = reply.iter().flat_map(|it| it.blocks()).filter(|it| it.kind() == "tool_use");
        let calls: Vec<Value> =
            calls.filter_map(|it| serde_json::from_str(it.json()).ok()).collect();
        let input = session.unanswered();
        if calls.is_empty() && input.is_none() {
            return;
        }
        self.heading("user, not answered yet");
        let results = session.events().filter_map(|stored| match stored.event() {
            Event::ToolFinished { id, output, is_error, .. } => Some((&**id, (output, is_error))),
            _ => None,
        });
        let results: HashMap<_, _> = results.collect();
        for id in calls.iter().map(|call| text(&call["id"])) {
            match results.get(id) {
                Some((content, is_error)) => self.block(
                    1,
                    &json!({"type": "tool_result", "tool_use_id": id, "is_error": is_error, "content": content}),
                ),
                None => self.label(1, &format!("no result yet, {id}")),
            }
        }
        items(&json!(input)).for_each(|block| self.block(1, block));
    }

    fn state(&mut self, session: &StoredSession) {
        self.heading("session");
        let turns = counted(session.transcript().turns() as u64, "turn");
        let facts = [
            session.model().map(|model| format!("model {model}")),
            session.mode().map(|mode| format!("mode {mode}")),
            Some(turns + if session.is_idle() { "" } else { " and one unfinished" }),
            session.torn_bytes().map(|bytes| format!("{bytes} bytes of a torn record left out")),
        ];
        self.text(1, &escape(&facts.into_iter().flatten().collect::<Vec<_>>().join(", ")));
    }

    fn usage(&mut self, usage: &Usage) {
        self.heading("usage");
        let events = [
            (usage.compactions(), "compaction"),
            (usage.refusals(), "refusal"),
            (usage.fallbacks(), "fallback"),
            (usage.thinking_dropped(), "dropped thinking block"),
            (usage.web_searches(), "web search request"),
        ];
        let events = events.into_iter().filter(|(count, _)| *count > 0);
        let counts = [(usage.requests(), "request")].into_iter().chain(events);
        self.text(1, &counts.map(|(n, noun)| counted(n, noun)).collect::<Vec<_>>().join(", "));
        for (model, share) in usage.by_model() {
            self.text(1, &escape(&format!("{model}: {}", consumed(&share))));
        }
        if usage.by_model().count() > 1 {
            self.text(1, &format!("total: {}", consumed(usage)));
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn consumed(usage: &Usage) -> String {
    format!(
        "{} input, {} cache read, {} cache write, {} output tokens; {}",
        usage.input(),
        usage.cache_read(),
        usage.cache_write(),
        usage.output(),
        usage.cost().map_or("cost unknown".into(), |cost| format!("cost ${cost:.4}")),
    )
}
