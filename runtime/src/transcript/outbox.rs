//! What waits to be sent. It becomes part of the transcript only together with a reply.

use std::collections::HashMap;

use super::announced::Notice;
use super::message::{Message, blocks, estimate_tokens};
use super::view::Role;
use crate::content::Content;
use crate::json::{self, Object, Writer};

#[derive(Clone, Debug, Default)]
pub(crate) struct Outbox {
    calls: Vec<OpenCall>,
    by_id: HashMap<String, usize>,
    /// Content blocks of the user's input.
    pub inputs: Vec<String>,
    /// Turn-scoped text.
    pub reminders: Vec<String>,
}

/// A call of the last reply.
#[derive(Clone, Debug)]
pub(crate) struct OpenCall {
    pub id: String,
    pub name: String,
    pub input: String,
    toolset: Option<String>,
    /// Whether code that Anthropic runs made the call, and waits for it.
    pub(super) programmatic: bool,
    pub approved: bool,
    /// Whether it has been started before, and so may have had its effect.
    pub tried: bool,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Waiting,
    /// Its start is recorded, but it is not running yet.
    Cleared,
    Running,
    /// Holds the `tool_result` block.
    Done(String),
}

/// The user message of a request, in terms of the outbox: results, then input, then `extra`.
#[derive(Clone, Debug, Default)]
pub(crate) struct UserPart {
    /// How many blocks of input it takes.
    pub inputs: usize,
    pub extra: Vec<String>,
    pub notices: Vec<Notice>,
    pub marked: bool,
}

impl Outbox {
    /// Takes up the calls of a reply, in place of those before.
    pub fn open(&mut self, reply: Option<&Message>) {
        let blocks = reply.map(|reply| blocks(&reply.json)).unwrap_or_default();
        self.calls = blocks.into_iter().filter_map(OpenCall::of).collect();
        self.by_id =
            self.calls.iter().enumerate().map(|(at, call)| (call.id.clone(), at)).collect();
    }

    pub fn calls(&self) -> &[OpenCall] {
        &self.calls
    }

    pub fn calls_mut(&mut self) -> &mut [OpenCall] {
        &mut self.calls
    }

    pub fn call(&self, id: &str) -> Option<&OpenCall> {
        self.calls.get(*self.by_id.get(id)?)
    }

    pub fn call_mut(&mut self, id: &str) -> Option<&mut OpenCall> {
        self.calls.get_mut(*self.by_id.get(id)?)
    }

    pub fn has_distinct_ids(&self) -> bool {
        self.by_id.len() == self.calls.len()
    }

    /// Whether every call has its result.
    pub fn is_answered(&self) -> bool {
        self.calls.iter().all(|call| call.result().is_some())
    }

    /// About how many tokens wait.
    pub fn tokens(&self) -> u64 {
        let inputs = self.inputs.iter().map(String::as_str);
        self.calls.iter().filter_map(OpenCall::result).chain(inputs).map(estimate_tokens).sum()
    }

    pub fn user_message(&self, part: &UserPart) -> Message {
        let results = self.calls.iter().filter_map(OpenCall::result);
        let rest = self.inputs.iter().take(part.inputs).chain(&part.extra).map(String::as_str);
        let json = Message::new(Role::User, results.chain(rest)).json;
        Message { json, notices: part.notices.clone(), marked: part.marked }
    }
}

impl OpenCall {
    pub fn of(block: &str) -> Option<Self> {
        (json::kind(block) == "tool_use").then(|| Object::of(block)).map(|block| Self {
            id: block.string("id").unwrap_or_default(),
            name: block.string("name").unwrap_or_default(),
            input: block.raw("input").unwrap_or("{}").to_owned(),
            toolset: block.raw("toolset_name").map(str::to_owned),
            programmatic: !matches!(block.object("caller").kind(), "" | "direct"),
            approved: false,
            tried: false,
            stage: Stage::Waiting,
        })
    }

    pub fn result(&self) -> Option<&str> {
        match &self.stage {
            Stage::Done(block) => Some(block),
            _ => None,
        }
    }

    /// The `tool_result` block that answers this call. An error must be text that is not blank.
    pub fn answer(&self, content: &Content, is_error: bool) -> String {
        let blocks = content.blocks();
        Writer::typed("tool_result")
            .text("tool_use_id", &self.id)
            .maybe("toolset_name", self.toolset.as_ref())
            .value("is_error", is_error.then_some(true))
            .maybe("content", (!blocks.is_empty()).then(|| json::array(blocks)))
            .finish()
    }
}
