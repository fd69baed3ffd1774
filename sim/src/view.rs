//! The little that is kept of a parsed request, for tests to look at.

use std::collections::HashMap;
use std::sync::Arc;

use super::conversation::{Block, Conversation, Role};
use super::in_force::InForce;
use super::json::Json;
use super::models::Model;
use super::prefix::Prefix;

/// How a client words its own request for a summary.
pub(crate) const SUMMARY_REQUEST: &str = "Summarize the conversation so far";

#[derive(Default)]
pub(super) struct View {
    /// The body with its thread written out, if it continued one.
    pub(super) resolved: Option<String>,
    pub(super) prefix: Arc<Prefix>,
    pub(super) user_text: String,
    pub(super) tool_results: Vec<ToolResult>,
    pub(super) offered: Vec<String>,
    pub(super) effort: Option<String>,
    pub(super) system_texts: Vec<String>,
    pub(super) is_paused: bool,
    pub(super) asks_for_summary: bool,
}

/// A `tool_result` block of a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolResult {
    id: String,
    name: String,
    text: String,
    is_error: bool,
    is_running: bool,
}

impl View {
    pub(super) fn of(conversation: &Conversation, model: Model, resolved: Option<String>) -> Self {
        let (body, messages) = (conversation.body, &conversation.messages);
        let in_force = InForce::of(conversation);
        let newest_first = || messages.iter().rev().filter(|message| message.role != Role::System);
        let from_user = newest_first().filter(|message| message.role == Role::User);
        let mut blocks = from_user.flat_map(|message| message.blocks.iter().rev());
        let user_text = blocks.find(|block| block.kind == "text").map_or("", |block| block.text);

        let mut turn = newest_first().skip_while(|message| message.role != Role::User).peekable();
        let mut results = Vec::new();
        while let Some(message) = turn.next_if(|message| message.role == Role::User) {
            results.extend(message.blocks.iter().rev().filter(|block| block.kind == "tool_result"));
        }
        // A late result answers a call of any earlier reply.
        let has_late = results.iter().any(|result| result.json["status"].is_set());
        let asking = turn.take_while(|message| has_late || message.role == Role::Assistant);
        let calls = asking.flat_map(|message| &message.blocks).filter(|it| it.kind == "tool_use");
        let names = calls.map(|call| (call.call_id(), call.json["name"].text())).collect();
        let asked_by_client = user_text.starts_with(SUMMARY_REQUEST);
        Self {
            resolved,
            prefix: Arc::new(Prefix::of(conversation)),
            user_text: user_text.into(),
            tool_results: results.iter().rev().map(|it| ToolResult::read(it, &names)).collect(),
            offered: in_force.offered().map(String::from).collect(),
            effort: in_force.effort.or(model.default_effort()).map(String::from),
            system_texts: in_force.texts.iter().copied().map(String::from).collect(),
            is_paused: newest_first().next().is_some_and(|last| last.role == Role::Assistant),
            asks_for_summary: asked_by_client || body["compaction"].is_set(),
        }
    }
}

impl ToolResult {
    fn read(block: &Block, names: &HashMap<&str, &str>) -> Self {
        let (id, content) = (block.call_id(), &block.json["content"]);
        let items =
            content.items().iter().flat_map(|it| [it].into_iter().chain(it["content"].items()));
        let texts = items.map(|item| &item["text"]).chain([content]);
        Self {
            id: id.into(),
            name: names.get(id).copied().unwrap_or("").into(),
            text: texts.filter_map(Json::as_str).collect::<Vec<_>>().join("\n"),
            is_error: block.json["is_error"].is_true() || block.json["status"].text() == "failed",
            is_running: block.is_running(),
        }
    }

    /// The id of the call that it answers.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name of the tool that was called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text, with a line break between blocks.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it is marked as an error.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// Whether it only says that its call goes on in the background.
    pub fn is_running(&self) -> bool {
        self.is_running
    }
}
