//! `indelible show`: a journal as a conversation.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use indelible_sim::__private::Json;

use super::Fallible;
use super::terminal::{self, counted, escape};
use crate::journal::Replay;
use crate::{FileStore, MessageRef, Store as _, StoredSession, Usage};

/// How many ids an error offers.
const LISTED: usize = 20;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A journal file, or the folder of a file store
    path: PathBuf,
    /// The session's id, if the path is a folder
    id: Option<String>,
}

pub(super) async fn run(options: &Options) -> Fallible<()> {
    let session = read(&options.path, options.id.as_deref()).await?;
    let mut page = Page::default();
    let mut system = None;
    for (index, transcript) in session.epochs().enumerate() {
        if index > 0 {
            page.heading("--- the conversation starts anew, with what follows as its history ---");
        }
        let is_new = system.replace(transcript.system()) != Some(transcript.system());
        if is_new && !transcript.system().is_empty() {
            page.heading("system prompt");
            page.text(1, transcript.system());
        }
        transcript.messages().for_each(|message| page.message(message));
    }
    page.waiting(&session);
    page.state(&session);
    page.usage(session.usage());
    terminal::print(page.0.trim_start())
}

async fn read(path: &Path, id: Option<&str>) -> Fallible<StoredSession> {
    let name = path.display();
    let is_folder = path.metadata().map_err(|error| format!("{name}: {error}"))?.is_dir();
    let store = FileStore::new(path);
    let file = match (is_folder, id) {
        (false, None) => path.to_owned(),
        (false, Some(_)) => return Err(format!("{name}: an id goes with a folder, not a file")),
        (true, Some(id)) => store.path(id).map_err(|error| error.message().to_owned())?,
        (true, None) => return Err(format!("{name}: name a session; {}", offer(&store).await?)),
    };
    let mut replay = Replay::with_past();
    let torn = FileStore::read_file(file, &mut |record| replay.take(record)).await;
    let stored = replay.finish(torn.map_err(|error| error.message().to_owned())?);
    match (stored.records, id) {
        (0, None) => Err(format!("{name}: the file holds no journal")),
        (0, Some(id)) => Err(format!("{name}: no session {id:?}; {}", offer(&store).await?)),
        _ => Ok(StoredSession(stored)),
    }
}

async fn offer(store: &FileStore) -> Fallible<String> {
    let ids = store.list().await.map_err(|error| error.message().to_owned())?;
    let listed: Vec<_> = ids.iter().take(LISTED).map(|id| format!("{id:?}")).collect();
    Ok(match ids.len() {
        0 => "the folder holds none".into(),
        1..=LISTED => format!("the folder holds {}", listed.join(", ")),
        all => format!("the folder holds {} and {} more", listed.join(", "), all - LISTED),
    })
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
        let outbox = &session.0.state.outbox;
        if outbox.calls().is_empty() && outbox.inputs.is_empty() {
            return;
        }
        self.heading("user, not answered yet");
        for call in outbox.calls() {
            match call.result() {
                Some(result) => self.raw_block(result),
                None => self.label(1, &format!("no result yet, {}", call.id)),
            }
        }
        outbox.inputs.iter().for_each(|input| self.raw_block(input));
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
