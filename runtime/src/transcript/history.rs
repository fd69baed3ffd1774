//! One epoch of a conversation: its prefix and its sealed messages.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::announced::{Announced, Known, Notice};
use super::log::{Entry, Log};
use super::message::{Message, Next, Position, blocks, estimate_tokens, raw_blocks};
use super::prefix::{Prefix, PrefixTool};
use super::rewrite::{self, strip};
use super::role::Role;
use crate::api::background::{self, Progress};
use crate::api::{BYTES_PER_TOKEN, Block, BlockKind, ToolUse, beta, has_substance};

/// What thinking is signed against. Within an epoch it only grows; anything else that a
/// conversation needs builds a new `History` beside this one.
#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    prefix: Arc<Prefix>,
    /// The prefix as a request holds it.
    opening: Bytes,
    context: Bytes,
    log: Log,
    announced: Announced,
    /// The betas that the sealed messages need, for as long as they are sent.
    betas: BTreeSet<String>,
    position: Position,
}

/// How the next epoch is made from this one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Epoch {
    /// `None` keeps the prefix.
    pub prefix: Option<Arc<Prefix>>,
    /// The summary that opens it.
    pub head: Option<(Message, Position)>,
    /// The messages that carry over.
    pub keep: Range<usize>,
    /// Whether they go without their thinking and system messages.
    pub strip: bool,
    /// The betas that its messages need.
    pub betas: Vec<String>,
    /// Where it stands behind the last of them, if not where it did when that was sealed.
    pub position: Option<Position>,
}

impl Epoch {
    /// Whether it only leaves out messages at the end, so that all others keep their places.
    pub fn only_shortens(&self) -> bool {
        self.prefix.is_none() && self.head.is_none() && !self.strip && self.keep.start == 0
    }
}

impl History {
    fn new(prefix: Arc<Prefix>) -> Self {
        let (opening, announced) = (prefix.opening().into(), Announced::new(&prefix));
        Self {
            opening,
            context: prefix.context_blocks().into(),
            announced,
            prefix,
            ..Self::default()
        }
    }

    /// Puts deferred tools behind those of the prefix. Nothing is bound to one until a message
    /// refers to it, so this is an append like any other.
    pub fn defer(&mut self, tools: Vec<PrefixTool>) {
        tools.iter().for_each(|tool| self.announced.declare(tool));
        Arc::make_mut(&mut self.prefix).tools.extend(tools);
        self.opening = self.prefix.opening().into();
    }

    /// Seals `messages`, behind the last of which the conversation stands at `position`.
    pub fn append(&mut self, messages: Vec<Message>, betas: Vec<String>, position: Position) {
        self.betas.extend(betas);
        if messages.is_empty() {
            // An empty reply to a paused one adds no message, and still ends the turn.
            self.log.set_last_position(position.clone());
        }
        let last = messages.len().saturating_sub(1);
        for (index, message) in messages.into_iter().enumerate() {
            self.push(message, (index == last).then(|| position.clone()));
        }
        self.position = position;
    }

    fn push(&mut self, message: Message, position: Option<Position>) {
        message.notices.iter().for_each(|notice| self.announced.hear(notice));
        if let Some(position) = &position {
            self.position = position.clone();
        }
        self.log.push(message, position);
    }

    /// The epoch that follows this one.
    pub fn succeed(&self, epoch: Epoch) -> Self {
        let head = epoch.head.map(|(head, position)| (Some(head), Some(position)));
        let kept = self.entries().get(epoch.keep).unwrap_or_default().iter().map(|entry| {
            let message = self.message(entry);
            let message = if epoch.strip { strip(entry.role, message) } else { Some(message) };
            (message, entry.position.clone())
        });
        let prefix = epoch.prefix.unwrap_or_else(|| Arc::clone(&self.prefix));
        Self::of(prefix, epoch.betas, head.into_iter().chain(kept).chain([(None, epoch.position)]))
    }

    /// A history of these messages. Where one is left out, its position goes to the one before.
    pub(super) fn of(
        prefix: Arc<Prefix>,
        betas: Vec<String>,
        messages: impl Iterator<Item = (Option<Message>, Option<Position>)>,
    ) -> Self {
        let mut history = Self::new(prefix);
        history.betas.extend(betas);
        for (message, position) in messages {
            match (message, position) {
                (Some(message), position) => history.push(message, position),
                (None, Some(position)) if history.len() > 0 => {
                    history.append(Vec::new(), Vec::new(), position)
                }
                (None, _) => {}
            }
        }
        history
    }

    /// An epoch that keeps these messages as they are.
    pub fn keeping(&self, keep: Range<usize>) -> Epoch {
        let betas = self.betas.iter().filter(|_| !keep.is_empty()).cloned().collect();
        Epoch { keep, betas, ..Epoch::default() }
    }

    /// An epoch that keeps these messages without their thinking and system messages.
    pub fn stripping(&self, keep: Range<usize>) -> Epoch {
        let mut epoch = Epoch { strip: true, ..self.keeping(keep) };
        // Only a summary of the server's at the start still needs any.
        let first = self.entries().first().filter(|_| epoch.keep.start == 0);
        let summary = first.filter(|entry| entry.role == Role::Assistant);
        epoch.betas.retain(|beta| match beta.as_str() {
            beta::SIGNED_COMPACTION | beta::THRESHOLD_COMPACTION => first.is_some(),
            beta::TOOL_CHANGES => summary.is_some_and(|summary| !summary.notices.is_empty()),
            _ => false,
        });
        epoch
    }

    /// An epoch that ends ahead of the replies in which the server began a call that is still open.
    pub fn ahead_of_server_call(&self) -> Epoch {
        let entries = self.entries();
        let is_settled = |entry: &Entry| entry.position.as_ref().is_some_and(Position::is_settled);
        let settled = entries.iter().rposition(is_settled).map_or(0, |index| index + 1);
        let asked = entries.get(settled).is_some_and(|entry| entry.role == Role::User);
        let position =
            Position { next: Next::Interrupted, turns: self.position.turns, open: Vec::new() };
        Epoch { position: Some(position), ..self.keeping(0..settled + usize::from(asked)) }
    }

    /// The same conversation as any model can read it, to be summarised under another prefix.
    pub fn plain(&self, prefix: Arc<Prefix>, with_media: bool) -> Self {
        let mut plain = Self::new(prefix);
        for entry in self.entries().iter().filter(|entry| entry.role != Role::System) {
            let message = self.message(entry);
            let message = if entry.role == Role::User {
                rewrite::without_references(message.flattened())
            } else {
                message
            };
            let readable = message.blocks().filter_map(rewrite::plain);
            let readable: Vec<Block> = match with_media {
                true => readable.collect(),
                false => readable.map(rewrite::without_media).collect(),
            };
            if has_substance(&readable) {
                plain.push(Message::new(entry.role, readable), entry.position.clone());
            }
        }
        plain.position = self.position.clone();
        plain
    }

    pub fn prefix(&self) -> &Arc<Prefix> {
        &self.prefix
    }

    pub fn announced(&self) -> &Announced {
        &self.announced
    }

    pub fn betas(&self) -> &BTreeSet<String> {
        &self.betas
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    pub fn len(&self) -> usize {
        self.entries().len()
    }

    pub fn replies(&self) -> usize {
        self.entries().iter().filter(|entry| entry.role == Role::Assistant).count()
    }

    pub fn entries(&self) -> &[Entry] {
        self.log.entries()
    }

    pub fn json(&self, entry: &Entry) -> &str {
        self.log.json(entry)
    }

    pub fn message(&self, entry: &Entry) -> Message {
        let json = self.json(entry).to_owned();
        Message {
            json,
            notices: entry.notices.clone(),
            marked: entry.marked,
            unshown: entry.unshown,
        }
    }

    /// The conversation and the `results` that wait as text, which can be cut anywhere.
    pub fn as_text<'a>(&self, results: impl Iterator<Item = &'a Block>) -> String {
        let said = self.entries().iter().filter(|entry| entry.role != Role::System);
        let said = said.flat_map(|entry| blocks(self.json(entry)).map(|block| (entry.role, block)));
        let lines = said.chain(results.map(|it| (Role::User, it.clone()))).map(|(role, block)| {
            let block = rewrite::without_media(rewrite::plain(block)?);
            Some(format!("{role}: {}\n", block.text().as_deref().unwrap_or(block.json())))
        });
        lines.flatten().collect()
    }

    pub fn bytes(&self, messages: Range<usize>) -> usize {
        self.log.share(messages).len()
    }

    /// About how many tokens these messages take.
    pub fn tokens(&self, messages: Range<usize>) -> u64 {
        let entries = self.entries().get(messages).unwrap_or_default();
        entries.iter().map(|entry| estimate_tokens(self.json(entry))).sum()
    }

    /// Likewise for all messages, and the prefix.
    pub fn all_tokens(&self) -> u64 {
        let prefix = (self.opening.len() + self.context.len()) as u64 / BYTES_PER_TOKEN;
        prefix + self.tokens(0..self.len())
    }

    pub fn has_media(&self) -> bool {
        let mut messages = self.entries().iter().map(|entry| self.json(entry));
        messages.any(|json| {
            json.contains(r#"{"type":"image","#) || json.contains(r#"{"type":"document","#)
        })
    }

    /// The blocks of the paused replies that the next one continues.
    pub fn paused_blocks(&self) -> Vec<Block> {
        let is_paused = |entry: &&Entry| {
            let next = entry.position.as_ref().map_or(Next::Paused, |position| position.next);
            entry.role == Role::Assistant && next == Next::Paused
        };
        let paused = self.entries().iter().rev().take_while(is_paused).count();
        let entries = self.entries().iter().skip(self.len() - paused);
        entries.flat_map(|entry| blocks(self.json(entry))).collect()
    }

    /// The replies behind the last message of any other role.
    pub fn last_replies(&self) -> Vec<Message> {
        let replies = self.entries().iter().rev().take_while(|it| it.role == Role::Assistant);
        let start = self.len() - replies.count();
        self.entries().iter().skip(start).map(|entry| self.message(entry)).collect()
    }

    /// The names of the tools that its replies call, the server's too.
    pub fn called_tools(&self) -> impl Iterator<Item = String> {
        let replies = self.entries().iter().filter(|entry| entry.role == Role::Assistant);
        let calls = replies.flat_map(|it| blocks(self.json(it))).filter(|it| it.kind().is_call());
        calls.filter_map(|call| call.members().string("name"))
    }

    /// Where its thinking blocks are, in the API's notation.
    pub fn thinking_paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for (i, entry) in self.entries().iter().enumerate() {
            let blocks = raw_blocks(self.json(entry)).into_iter().enumerate();
            let thinking = blocks.filter(|(_, json)| BlockKind::of(json).is_thinking());
            paths.extend(thinking.map(|(j, _)| format!("messages.{i}.content.{j}")));
        }
        paths
    }

    /// Whether nothing depends on the prefix yet, so that another may take its place.
    pub fn is_unbound(&self) -> bool {
        match self.entries() {
            [] => true,
            [summary] => {
                matches!(self.position.next, Next::Rest | Next::Interrupted)
                    && summary.notices.is_empty()
                    && self.thinking_paths().is_empty()
            }
            _ => false,
        }
    }

    /// Whether a message defines a tool, or a summary carries tool changes.
    pub fn defines_tools(&self) -> bool {
        let summary = self.entries().first().filter(|entry| entry.role == Role::Assistant);
        summary.is_some_and(|summary| !summary.notices.is_empty())
            || self.announced.tools.values().any(|known| known.inline)
    }

    /// The calls in the messages from `start` on.
    pub fn calls(&self, start: usize) -> impl Iterator<Item = ToolUse> {
        let replies =
            self.entries().iter().skip(start).filter(|entry| entry.role == Role::Assistant);
        let blocks = replies.flat_map(|entry| raw_blocks(self.json(entry)));
        blocks.filter_map(ToolUse::of)
    }

    /// The name of the tool that the call `id` is for, unless its reply was sent back.
    pub fn tool_called(&self, id: &str) -> Option<String> {
        let replies =
            self.entries().iter().rev().filter(|it| it.role == Role::Assistant && it.unshown == 0);
        let replies = replies.map(|entry| self.json(entry)).filter(|json| json.contains(id));
        let mut calls = replies.flat_map(raw_blocks).filter_map(ToolUse::of);
        calls.find(|call| call.id == id).map(|call| call.name)
    }

    /// Whether the prefix has the wait tool, so that calls can go on in the background.
    pub fn can_wait(&self) -> bool {
        self.announced.tools.get(background::WAIT).is_some_and(Known::is_wait)
    }

    /// Those of the calls `ids` that the API would take no late result for. It takes one if a message
    /// says that the call runs, and the history ends in a reply. Neighbouring user messages count as one.
    pub fn unpaired<'a>(&self, mut ids: HashSet<&'a str>) -> HashSet<&'a str> {
        let mut said = self.entries().iter().rev().filter(|it| it.role != Role::System);
        if said.next().is_some_and(|last| last.role == Role::Assistant) {
            while !ids.is_empty()
                && let Some(entry) = said.next()
            {
                let running = self.progress(entry).filter(|(_, it)| *it == Progress::Running);
                running.for_each(|(id, _)| _ = ids.remove(&*id));
            }
        }
        ids
    }

    /// The ids of the calls in the background that end in the messages from `start` on.
    pub fn late_results(&self, start: usize) -> impl Iterator<Item = String> {
        let all = self.entries().iter().skip(start).flat_map(|entry| self.progress(entry));
        all.filter(|(_, progress)| *progress != Progress::Running).map(|(id, _)| id)
    }

    /// What a message says of calls in the background, by their ids.
    fn progress(&self, entry: &Entry) -> impl Iterator<Item = (String, Progress)> {
        let json = Some(self.json(entry)).filter(|_| entry.role == Role::User);
        json.into_iter().flat_map(blocks).filter_map(|block| {
            let result = block.members();
            result.string("tool_use_id").zip(Progress::of(&result))
        })
    }

    /// The tool changes among the first `messages`, which a summary can carry over.
    pub fn tool_notices(&self, messages: usize) -> Vec<Notice> {
        let changes = self.entries().iter().take(messages).enumerate();
        // What a reply's tool search found is no tool change; a summary's own are.
        let changes = changes.filter(|(index, entry)| entry.role == Role::System || *index == 0);
        changes
            .flat_map(|(_, entry)| &entry.notices)
            .filter(|n| n.is_tool_change())
            .cloned()
            .collect()
    }

    /// The parts of the prefix that each end in a cache marker.
    pub fn prefix_parts(&self) -> impl Iterator<Item = Bytes> {
        [&self.opening, &self.context].into_iter().filter(|part| !part.is_empty()).cloned()
    }

    /// Adds the `tools` and `system` members of a request to `pieces`.
    pub fn write_prefix(&self, marker: &str, pieces: &mut Vec<Bytes>) {
        pieces.push(self.opening.clone());
        if self.prefix.system_blocks().is_empty() {
            return;
        }
        if !self.context.is_empty() {
            // A marker each, since more sessions share the constant than the context.
            pieces.extend([format!("{marker}}}").into(), self.context.clone()]);
        }
        pieces.push(format!("{marker}}}]").into());
    }

    /// Adds the first `messages` to `pieces`, each behind a comma, with `marker` where the cache was
    /// last written. A read looks back only 20 blocks, which one turn can outgrow.
    pub fn write_messages(&self, messages: usize, marker: &str, pieces: &mut Vec<Bytes>) {
        let mut bytes = self.log.share(0..messages);
        if let Some(index) = self.entries().iter().take(messages).rposition(|entry| entry.marked) {
            pieces.push(bytes.split_to(self.bytes(0..index + 1) - Message::CLOSING.len()));
            pieces.push(Bytes::copy_from_slice(marker.as_bytes()));
        }
        pieces.extend((!bytes.is_empty()).then_some(bytes));
    }
}
