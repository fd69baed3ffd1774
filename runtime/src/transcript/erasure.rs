//! A history without one text, beside the one that holds it.

use std::sync::Arc;

use super::history::History;
use super::message::{Message, Position};
use super::prefix::{Prefix, PrefixTool, SlotText};
use super::rewrite::strip;
use super::role::Role;
use crate::api::{Block, BlockKind, has_substance, joined_text};
use crate::eraser::Eraser;

const NO_SUMMARY: &str = "[The earlier part of this conversation has been removed.]";

impl History {
    /// The index of the first message that is bound to the text. That is 0 if the prefix holds it.
    pub fn first_holding(&self, eraser: &Eraser<'_>) -> Option<usize> {
        let holds = |message: Message| {
            // Citations cut a reply's sentences into many blocks.
            let blocks: Vec<Block> = message.blocks().collect();
            blocks.iter().any(|block| eraser.finds_in(block)) || eraser.finds(&joined_text(&blocks))
        };
        match erased_prefix(self.prefix(), eraser) == **self.prefix() {
            true => self.entries().iter().position(|entry| holds(self.message(entry))),
            false => Some(0),
        }
    }

    /// The same without the text, and without thinking and system messages from the message `first` on.
    /// With `drops_summary`, that is the first of all, and the summary in it goes too.
    pub fn without(&self, eraser: &Eraser<'_>, first: usize, drops_summary: bool) -> Self {
        let mut messages: Vec<(Option<Message>, Option<Position>)> = Vec::new();
        for (index, entry) in self.entries().iter().enumerate() {
            let mut message = Some(self.message(entry));
            if index == 0 && drops_summary {
                let notice = Message::new(Role::User, [Block::from_text(NO_SUMMARY)]);
                messages.push((Some(Message { unshown: 1, ..notice }), None));
                message = message.and_then(behind_summary);
            }
            if index >= first {
                message = message.and_then(|it| strip(entry.role, it)).map(|it| erased(it, eraser));
            }
            messages.push((message, entry.position.clone()));
        }
        let betas = self.betas().iter().filter(|_| first > 0).cloned().collect();
        Self::of(Arc::new(erased_prefix(self.prefix(), eraser)), betas, messages.into_iter())
    }
}

/// What else the message with a summary holds. Only a reply can hold more.
fn behind_summary(message: Message) -> Option<Message> {
    let rest: Vec<Block> =
        message.blocks().filter(|it| it.kind() != BlockKind::Compaction).collect();
    (message.role() == Role::Assistant && has_substance(&rest))
        .then(|| Message::new(Role::Assistant, rest))
}

fn erased(mut message: Message, eraser: &Eraser<'_>) -> Message {
    let (role, blocks): (_, Vec<Block>) = (message.role(), message.blocks().collect());
    let blocks = if role == Role::Assistant { without_citations(&blocks) } else { blocks };
    // Whatever a notice has told is told again, as it is by then.
    message.notices.retain(|notice| !notice.text().is_some_and(|text| eraser.finds(text)));
    Message { json: Message::new(role, blocks.iter().map(|it| eraser.block(it))).json, ..message }
}

/// A citation quotes its source, and counts the characters ahead of the quote.
pub(crate) fn without_citations(blocks: &[Block]) -> Vec<Block> {
    let is_text = |block: &Block| block.kind() == BlockKind::Text;
    let runs = blocks.chunk_by(|a, b| is_text(a) && is_text(b));
    let plain = |run: &[Block]| match run {
        [other] if !is_text(other) => other.clone(),
        texts => Block::from_text(&joined_text(texts)),
    };
    runs.map(plain).collect()
}

fn erased_prefix(prefix: &Prefix, eraser: &Eraser<'_>) -> Prefix {
    let text = |text: &Arc<str>| Arc::from(eraser.text(text));
    let slot = |slot: &SlotText| SlotText { text: text(&slot.text), ..slot.clone() };
    let tool = |tool: &PrefixTool| PrefixTool {
        definition: eraser.definition(&tool.definition).into(),
        ..tool.clone()
    };
    Prefix {
        system: text(&prefix.system),
        blocks: prefix.blocks.as_ref().map(|blocks| blocks.iter().map(text).collect()),
        context: prefix.context.iter().map(slot).collect(),
        tools: prefix.tools.iter().map(tool).collect(),
        ..prefix.clone()
    }
}
