//! Turns scripted answers into the signed blocks of a reply.

use std::collections::VecDeque;

use super::answer::{Answer, CallKind, Part};
use super::binding::{Chain, FOLLOWS_FALLBACK, FOLLOWS_THINKING, PRECEDES_THINKING};
use super::call::Call;
use super::conversation::Role;
use super::json::{Json, mix, quote};
use super::models;
use super::prefix;
use super::reply::Served;

const DEFAULT_THINKING: &str = "Considering the request.";
/// What a thinking block costs beyond its text.
const REASONING_TOKENS: u64 = 32;

pub(super) struct Composer {
    pub(super) blocks: Vec<Served>,
    pub(super) chain: Chain,
    /// The chain ahead of this reply.
    base: Chain,
    /// Ids and names of the server calls that have no result yet.
    open: VecDeque<(String, String)>,
    seed: u64,
}

impl Composer {
    pub(super) fn new(call: &Call, chain: Chain, seed: u64) -> Self {
        let mut open = VecDeque::new();
        for block in call.conversation.visible().flat_map(|(_, blocks)| blocks) {
            if block.is_server_call() {
                open.push_back((block.call_id().into(), block.json["name"].text().into()));
            } else if block.is_server_result() {
                open.retain(|(id, _): &(String, String)| id != block.call_id());
            }
        }
        Self { blocks: Vec::new(), base: chain.clone(), chain, open, seed }
    }

    pub(super) fn has_open_calls(&self) -> bool {
        !self.open.is_empty()
    }

    pub(super) fn fresh_id(&mut self) -> u64 {
        self.seed = mix(self.seed, 1);
        self.seed
    }

    /// Adds the blocks of `answer`, and returns the stop reason and the output tokens.
    pub(super) fn answer(&mut self, call: &Call, answer: &Answer) -> (String, u64) {
        let parts = self.parts(call, answer);
        let is_signed = |index: Option<usize>| {
            let part = index.and_then(|index| parts.get(index));
            matches!(part, Some(Part::Thinking { .. } | Part::Redacted))
        };
        let mut tokens = 1;
        for (index, part) in parts.iter().enumerate() {
            let after_fallback = self.blocks.last().is_some_and(|block| block.kind == "fallback");
            let neighbours = u64::from(is_signed(index.checked_sub(1))) * FOLLOWS_THINKING
                + u64::from(is_signed(Some(index + 1))) * PRECEDES_THINKING
                + u64::from(after_fallback) * FOLLOWS_FALLBACK;
            let block = self.render(call, part, neighbours);
            let size = self.push(call, block);
            tokens += match part {
                Part::Thinking { text, .. } => REASONING_TOKENS + text.len() as u64 / 4,
                Part::Redacted => REASONING_TOKENS,
                _ => size,
            };
        }
        let natural = match parts.last() {
            Some(Part::CutThinking(_) | Part::Call { kind: CallKind::Cut, .. }) => "max_tokens",
            _ if self.since_fallback().iter().any(|block| block.kind == "tool_use") => "tool_use",
            Some(_) if !self.open.is_empty() => "pause_turn",
            _ => "end_turn",
        };
        (answer.stop.clone().unwrap_or(natural.into()), tokens)
    }

    /// The script's blocks, made to fit the request.
    fn parts(&self, call: &Call, answer: &Answer) -> Vec<Part> {
        let thinks = call.thinks() && !call.forces_tool();
        let is_thought = |part: &Part| {
            matches!(part, Part::Thinking { .. } | Part::Redacted | Part::CutThinking(_))
        };
        let mut parts = answer.parts.clone();
        parts.retain(|part| match part {
            Part::Thinking { is_progress: true, .. } if call.thinking() == "between_tools" => true,
            _ => thinks || !is_thought(part),
        });
        if thinks && !parts.is_empty() && !parts.iter().any(is_thought) {
            let results = parts.iter().take_while(|p| matches!(p, Part::ServerResult { .. }));
            let thinking = Part::Thinking { text: DEFAULT_THINKING.into(), is_progress: false };
            parts.insert(results.count(), thinking);
        }
        // A raw block may be a result, or a call that keeps the server's own call open.
        if answer.is_refusal() || parts.iter().any(|part| matches!(part, Part::Raw(_))) {
            return parts;
        }
        let own_calls = |part: &&Part| !matches!(part, Part::Call { kind: CallKind::Server, .. });
        let early = parts.iter().take_while(own_calls);
        let scripted = early.filter(|part| matches!(part, Part::ServerResult { .. })).count();
        let owed = self.open.iter().take(self.open.len().saturating_sub(scripted));
        let owed = owed.map(|(_, name)| {
            let tool = if name.starts_with("tool_search") { "tool_search" } else { name };
            Part::ServerResult { kind: format!("{tool}_tool_result"), content: "[]".into() }
        });
        owed.chain(parts).collect()
    }

    fn render(&mut self, call: &Call, part: &Part, neighbours: u64) -> Served {
        let fresh = self.fresh_id();
        match part {
            Part::Text(text) => Served::text(text),
            Part::Thinking { text, is_progress } => {
                let text = if shows(call, *is_progress) { text } else { "" };
                Served::thinking(text, &self.chain.sign(call.model, fresh, text, neighbours))
            }
            Part::CutThinking(text) => {
                Served::thinking(if shows(call, false) { text } else { "" }, "")
            }
            Part::Redacted => {
                let data = self.chain.sign(call.model, fresh, "", neighbours);
                Served::whole(format!(r#"{{"type":"redacted_thinking","data":"{data}"}}"#))
            }
            Part::Call { kind, id, name, input } => {
                let (kind, prefix) = match kind {
                    CallKind::Server => ("server_tool_use", "srvtoolu"),
                    _ => ("tool_use", "toolu"),
                };
                let id = id.clone().unwrap_or_else(|| format!("{prefix}_{fresh:016x}"));
                Served::call(kind, &id, name, input)
            }
            Part::ServerResult { kind, content } => {
                let (kind, id) = (quote(kind), quote(self.open.front().map_or("", |(id, _)| id)));
                Served::whole(format!(
                    r#"{{"type":{kind},"tool_use_id":{id},"content":{content}}}"#
                ))
            }
            Part::Raw(json) => Served::whole(json.clone()),
        }
    }

    /// Appends a block, binds what follows to it, and returns its size in tokens.
    pub(super) fn push(&mut self, call: &Call, mut served: Served) -> u64 {
        let mut tokens = 0;
        if let Ok(json) = Json::parse_repairing(&served.json) {
            let block = call.conversation.block(Role::Assistant, 0, &json);
            if block.is_summary() && block.json["content"].as_str() != Some("") {
                self.base = Chain::start(call.conversation);
                self.chain = self.base.clone();
            }
            self.chain.push(Role::Assistant, &block);
            if block.is_server_call() {
                self.open.push_back((block.call_id().into(), json["name"].text().into()));
            } else if block.is_server_result() {
                self.open.retain(|(id, _)| id != block.call_id());
            }
            tokens = block.tokens;
            served.kind = block.kind.into();
            served.call_id = block.call_id().into();
            served.digest = prefix::counts(&block).then_some(block.digest);
        }
        self.blocks.push(served);
        tokens
    }

    /// Marks the handover to a fallback model, which goes on from what a client must send back.
    pub(super) fn hand_over(&mut self, call: &Call, marker: Served) {
        if !call.streams() {
            self.blocks.retain(|block| matches!(&*block.kind, "fallback" | "compaction"));
        }
        let unfinished: Vec<_> = self.open.iter().map(|(id, _)| id.clone()).collect();
        self.open.retain(|(id, _)| !self.blocks.iter().any(|block| block.call_id == *id));
        self.chain = self.base.clone();
        for block in &self.blocks {
            let goes_back = block.kind != "tool_use" && !unfinished.contains(&block.call_id);
            if let Some(digest) = block.digest.filter(|_| goes_back) {
                self.chain.extend(Role::Assistant, digest);
            }
        }
        self.push(call, marker);
    }

    fn since_fallback(&self) -> &[Served] {
        self.blocks.rsplit(|block| block.kind == "fallback").next().unwrap_or_default()
    }
}

/// Whether the request's `display` lets a thinking block's text through.
fn shows(call: &Call, is_progress: bool) -> bool {
    match call.body["thinking"]["display"].as_str() {
        Some("summarized") => true,
        Some("updates") => is_progress,
        Some("titles") => call.streams(),
        Some(_) => false,
        None => call.model.has(models::SAMPLING) || call.thinking() == "between_tools",
    }
}
