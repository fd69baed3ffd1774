//! What is kept of a request. The digests are the simulator's, so both agree on what differs.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::rc::Rc;

use crate::canonical::canonical;
use crate::conversation::{Block, Conversation, Message, Role};
use crate::json::{hash, mix};
use crate::prefix;

use super::render;

pub(super) struct Request {
    pub place: Place,
    pub system: Rc<Content>,
    pub tools: Vec<Tool>,
    /// The digest of the tools that are loaded from the start.
    pub tool_set: u64,
    /// What thinking is bound to, from the newest compaction block on.
    pub items: Vec<Item>,
    pub thoughts: Vec<Thought>,
    /// The items of each assistant turn. One with nothing but thinking is empty.
    pub replies: Vec<Range<usize>>,
    /// Whether it asks the API for a signed summary.
    pub summarizes: bool,
    /// The digest of all items.
    trail: u64,
    item_index: OnceCell<Index>,
    thought_index: OnceCell<Index>,
}

#[derive(Clone, serde::Serialize)]
pub(super) struct Place {
    pub file: Rc<str>,
    pub line: usize,
    /// Its number in the whole capture, from 1.
    pub request: u64,
}

pub(super) struct Tool {
    pub name: String,
    pub deferred: bool,
    /// The first item that refers to it.
    pub referenced: Option<usize>,
    pub content: Rc<Content>,
}

/// A block, or the fields of a system message.
pub(super) struct Item {
    content: Rc<Content>,
    pub message: usize,
    block: Option<usize>,
    /// The digest of all items ahead of it.
    trail: u64,
}

/// A `thinking` or `redacted_thinking` block.
pub(super) struct Thought {
    pub signature: u64,
    /// How many items stand ahead of it.
    pub at: usize,
    /// Whether it directly follows another.
    pub joined: bool,
    pub content: Rc<Content>,
    message: usize,
    block: usize,
}

pub(super) struct Content {
    pub digest: u64,
    pub role: Role,
    pub kind: Kind,
    /// For a diff.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Text,
    Call,
    Result,
    Summary { signed: bool },
    Other,
}

/// Each request repeats the one before, so content is kept once for the whole capture.
#[derive(Default)]
pub(super) struct Pool(HashMap<u64, Rc<Content>>);

/// Where each digest is, or `None` if it is in several places.
type Index = HashMap<u64, Option<usize>>;

impl Request {
    pub fn read(place: Place, conversation: &Conversation, pool: &mut Pool) -> Self {
        let system = pool.get(prefix::system(conversation), Role::System, Kind::Other, || {
            let blocks = conversation.system.iter().filter(|block| prefix::counts(block));
            blocks.map(|block| render::value(block.json)).collect::<Vec<_>>().join(render::BREAK)
        });
        let mut this = Self {
            place,
            system,
            tools: Vec::new(),
            tool_set: prefix::tools(conversation),
            items: Vec::new(),
            thoughts: Vec::new(),
            replies: Vec::new(),
            summarizes: conversation.body["compaction"].is_set(),
            trail: 0,
            item_index: OnceCell::new(),
            thought_index: OnceCell::new(),
        };
        let mut references = HashMap::new();
        for (message, blocks) in conversation.visible() {
            if let Some(frame) = prefix::frame(message) {
                let text = || render::frame(message.json);
                this.push(pool.get(frame, Role::System, Kind::Other, text), message, None);
            }
            for block in blocks {
                for name in block.references() {
                    references.entry(name).or_insert(this.items.len());
                }
                if block.is_thinking() {
                    this.think(message, block, pool);
                } else if prefix::counts(block) {
                    this.push(pool.block(message.role, block), message, Some(block));
                }
            }
        }
        this.tools.extend(conversation.tools.iter().map(|tool| Tool {
            name: tool.name.to_owned(),
            deferred: tool.deferred,
            referenced: references.get(tool.name).copied(),
            content: pool.get(tool.digest, Role::System, Kind::Other, || render::value(tool.json)),
        }));
        this
    }

    fn push(&mut self, content: Rc<Content>, message: &Message, block: Option<&Block>) {
        if content.is_reply() {
            self.extend_reply(1);
        }
        let trail = self.trail;
        self.trail = mix(trail, block.map_or(content.digest, |block| block.digest));
        let block = block.filter(|_| message.json["content"].is_list()).map(|block| block.index);
        self.items.push(Item { content, message: message.index, block, trail });
    }

    fn think(&mut self, message: &Message, block: &Block, pool: &mut Pool) {
        self.extend_reply(0);
        let signature = block.json["signature"].as_str().unwrap_or(block.json["data"].text());
        let (at, text) = (self.items.len(), block.json["thinking"].text());
        self.thoughts.push(Thought {
            signature: hash(signature),
            at,
            joined: self.thoughts.last().is_some_and(|last| last.at == at),
            content: pool.get(hash(text), Role::Assistant, Kind::Other, || text.into()),
            message: message.index,
            block: block.index,
        });
    }

    fn extend_reply(&mut self, by: usize) {
        let at = self.items.len();
        match self.replies.last_mut() {
            Some(reply) if reply.end == at => reply.end += by,
            _ => self.replies.push(at..at + by),
        }
    }

    /// The digest of `system` and `tools`.
    pub fn head(&self) -> u64 {
        mix(self.system.digest, self.tool_set)
    }

    /// The digest of the first `count` items.
    pub fn trail(&self, count: usize) -> u64 {
        self.items.get(count).map_or(self.trail, |item| item.trail)
    }

    pub fn slice(&self, range: Range<usize>) -> &[Item] {
        self.items.get(range).unwrap_or_default()
    }

    /// The items behind the last reply: what the model is to answer.
    pub fn prompt(&self) -> Range<usize> {
        self.replies.last().map_or(0, |reply| reply.end)..self.items.len()
    }

    /// The thoughts with fewer than `at` items ahead of them, and the others.
    pub fn split_thoughts(&self, at: usize) -> (&[Thought], &[Thought]) {
        self.thoughts.split_at(self.thoughts.partition_point(|thought| thought.at < at))
    }

    /// The position of the only item with this digest.
    pub fn find_item(&self, digest: u64) -> Option<usize> {
        let index = self.item_index.get_or_init(|| index(self.items.iter().map(|it| it.digest)));
        *index.get(&digest)?
    }

    /// The position of the only thought with this signature. One that repeats is a placeholder.
    pub fn find_thought(&self, signature: u64) -> Option<usize> {
        let signatures = self.thoughts.iter().map(|thought| thought.signature);
        *self.thought_index.get_or_init(|| index(signatures)).get(&signature)?
    }
}

fn index(digests: impl Iterator<Item = u64>) -> Index {
    let mut index = Index::new();
    for (position, digest) in digests.enumerate() {
        index.entry(digest).and_modify(|only| *only = None).or_insert(Some(position));
    }
    index
}

impl Item {
    pub fn path(&self) -> String {
        match self.block {
            Some(block) => format!("messages.{}.content.{block}", self.message),
            None => format!("messages.{}", self.message),
        }
    }
}

impl Deref for Item {
    type Target = Content;

    fn deref(&self) -> &Content {
        &self.content
    }
}

impl Thought {
    pub fn path(&self) -> String {
        format!("messages.{}.content.{}", self.message, self.block)
    }
}

impl Content {
    pub fn is_reply(&self) -> bool {
        self.role == Role::Assistant && !matches!(self.kind, Kind::Summary { .. })
    }
}

impl Pool {
    fn block(&mut self, role: Role, block: &Block) -> Rc<Content> {
        let kind = match block.kind {
            "text" => Kind::Text,
            "tool_result" => Kind::Result,
            "compaction" => Kind::Summary { signed: block.is_signed_summary() },
            kind if kind.ends_with("tool_use") => Kind::Call,
            _ => Kind::Other,
        };
        // A change to a deferred tool is reported at the tool, not at each block that names it.
        let digest = match block.references().next() {
            Some(_) => mix(role as u64, canonical(block.json)),
            None => block.digest,
        };
        self.get(digest, role, kind, || render::value(block.json))
    }

    fn get(
        &mut self,
        digest: u64,
        role: Role,
        kind: Kind,
        text: impl FnOnce() -> String,
    ) -> Rc<Content> {
        let new = || Rc::new(Content { digest, role, kind, text: text() });
        Rc::clone(self.0.entry(digest).or_insert_with(new))
    }
}
