//! `indelible show`: a journal as a conversation.

use std::fmt::Write as _;
use std::path::Path;

use indelible_sim::__private::Json;

use super::fallible::Fallible;
use super::journal_path::JournalPath;
use super::terminal::{self, counted, escape};
use crate::journal::{Replay, read_file};
use crate::{Error, ErrorKind, MessageRef, StoredSession, Usage};

pub(super) async fn run(journal: &JournalPath) -> Fallible<()> {
    let (session, damage) = read(&journal.file().await?).await.map_err(|it| it.to_string())?;
    if !session.0.end.is_empty() {
        print(&session)?;
    } else if damage.is_none() {
        return Err(journal.missing().await?);
    }
    damage.map_or(Ok(()), |damage| Err(damage.to_string()))
}

/// The intact part of a journal, and what is wrong with the record behind it.
async fn read(file: &Path) -> Result<(StoredSession, Option<Error>), Error> {
    let (mut replay, mut intact) = (Replay::with_past(), 0_u64);
    let damage = match read_file(file, &mut |it| replay.take(it).map(|()| intact += 1)).await {
        Ok(torn) => return Ok((StoredSession(replay.finish(torn)), None)),
        Err(error) if error.kind() == ErrorKind::Journal => error,
        Err(error) => return Err(error),
    };
    // A part of the damaged record may have been applied, so the rest is read again without it.
    replay = Replay::with_past();
    let mut wanted = 0..intact;
    read_file(file, &mut |record| wanted.next().map_or(Ok(()), |_| replay.take(record))).await?;
    Ok((StoredSession(replay.finish(0)), Some(damage)))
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
        if let Ok(json) = Json::parse_repairing(message.json()) {
            if let Some(effort) = json["output_config"]["effort"].as_str() {
                self.label(1, &format!("effort {effort}"));
            }
            if json["clear_at"].text() == "next_user_message" {
                self.label(1, "until the next user message");
            }
        }
        // Citations cut a reply's sentences into many blocks.
        let blocks: Vec<_> = message.blocks().collect();
        let is_reply = message.role() == crate::Role::Assistant;
        for run in blocks.chunk_by(|a, b| is_reply && a.kind() == "text" && b.kind() == "text") {
            match run {
                [block] => self.raw_block(block.json()),
                _ => self.text(1, &run.iter().filter_map(|it| it.text()).collect::<String>()),
            }
        }
    }

    fn raw_block(&mut self, json: &str) {
        match Json::parse_repairing(json) {
            Ok(block) => self.block(1, &block),
            Err(_) => self.text(1, json),
        }
    }

    fn block(&mut self, depth: usize, block: &Json) {
        let (tool, source) = (&block["tool"], &block["source"]);
        let tool = tool["name"].as_str().unwrap_or(tool["definition"]["name"].text());
        let (label, body) = match block.kind() {
            "text" => return self.text(depth, block["text"].text()),
            "thinking" => ("thinking".into(), block["thinking"].text()),
            "compaction" => ("summary".into(), block["content"].text()),
            "tool_use" | "server_tool_use" | "mcp_tool_use" => {
                let (name, id) = (block["name"].text(), block["id"].text());
                (format!("call {name}, {id}"), block["input"].raw)
            }
            "tool_result" => {
                let kind = if block["is_error"].is_true() { "error" } else { "result" };
                (format!("{kind}, {}", block["tool_use_id"].text()), block["content"].text())
            }
            "tool_addition" => (format!("offer {tool}"), ""),
            "tool_removal" => (format!("withdraw {tool}"), ""),
            "fallback" => (format!("fallback to {}", block["to"]["model"].text()), ""),
            kind => {
                let details = [&block["title"], &block["url"], &source["media_type"]];
                let details = details.into_iter().chain([&source["file_id"]]);
                let words: Vec<_> =
                    [kind].into_iter().chain(details.filter_map(Json::as_str)).collect();
                (words.join(", "), block["content"]["stdout"].text())
            }
        };
        self.label(depth, &label);
        self.text(depth + 1, body);
        block["content"].items().iter().for_each(|inner| self.block(depth + 1, inner));
    }

    /// What is stored but has had no reply yet.
    fn waiting(&mut self, session: &StoredSession) {
        let (calls, inputs) = (session.0.state.calls.all(), &session.0.state.outbox.inputs);
        if calls.is_empty() && inputs.is_empty() {
            return;
        }
        self.heading("user, not answered yet");
        for call in calls {
            match call.result() {
                Some(result) => self.raw_block(result.json()),
                None => self.label(1, &format!("no result yet, {}", call.id())),
            }
        }
        inputs.iter().for_each(|input| self.raw_block(input.json()));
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
