//! Async tools: calls that a result leaves running, and the late results that end them.

use std::collections::{HashMap, HashSet};

use crate::call::Call;
use crate::conversation::{Block, Conversation, Role};
use crate::in_force::InForce;
use crate::models;
use crate::rejection::{Checked, require};

pub(super) const WAIT: &str = "wait_20261101";

pub(super) fn check(call: &Call) -> Checked {
    let conversation = call.conversation;
    let declared = conversation.tools.iter().any(|tool| tool.json.kind() == WAIT);
    require!(
        !declared || call.model.has(models::ASYNC_TOOLS),
        "tools: this model does not support the tool type '{WAIT}'"
    );
    let blocks = || conversation.messages.iter().flat_map(|message| &message.blocks);
    if !blocks().any(|block| block.kind == "tool_result" && block.json["status"].is_set()) {
        return Ok(());
    }
    let mut calls = Calls { types: types(conversation), ..Calls::default() };
    for message in &conversation.messages {
        if message.role == Role::Assistant {
            calls.since_reply.clear();
        }
        for block in &message.blocks {
            let path = format!("messages.{}.content.{}", message.index, block.index);
            match block.kind {
                "tool_use" => _ = calls.made.insert(block.call_id(), block),
                "tool_result" => calls.result(block, &path)?,
                _ => {}
            }
        }
    }
    require!(
        calls.ever_running.is_empty()
            || calls.types.get("wait") == Some(&WAIT)
                && InForce::of(conversation).offered().any(|name| name == "wait"),
        "tools: a running or late result needs the tool '{WAIT}' to be available"
    );
    Ok(())
}

/// The type of each tool that is defined anywhere, by its name.
fn types<'a>(conversation: &'a Conversation<'a>) -> HashMap<&'a str, &'a str> {
    let blocks = conversation.messages.iter().flat_map(|message| &message.blocks);
    let changes =
        blocks.flat_map(|it| [it.json].into_iter().chain(it.json["tool_changes"].items()));
    let added = changes.map(|change| &change["tool"]["definition"]).filter(|it| it.is_set());
    let all = conversation.tools.iter().map(|tool| tool.json).chain(added);
    all.map(|tool| (tool["name"].text(), tool["type"].as_str().unwrap_or("custom"))).collect()
}

#[derive(Default)]
struct Calls<'a> {
    types: HashMap<&'a str, &'a str>,
    made: HashMap<&'a str, &'a Block<'a>>,
    ever_running: HashSet<&'a str>,
    /// The calls that have had a result since the last reply.
    since_reply: HashSet<&'a str>,
}

impl<'a> Calls<'a> {
    fn result(&mut self, block: &Block<'a>, path: &str) -> Checked {
        let (id, content) = (block.call_id(), &block.json["content"]);
        let status = block.json["status"].as_str();
        require!(
            matches!(status, None | Some("running" | "completed" | "failed")),
            "{path}.tool_result.status: Input should be 'running', 'completed' or 'failed'"
        );
        let mut texts = content.items().iter().map(|item| &item["text"]).chain([content]);
        require!(
            status != Some("failed") || texts.any(|text| !text.text().is_empty()),
            "{path}: a result whose `status` is 'failed' needs text"
        );
        let is_first_since_reply = self.since_reply.insert(id);
        if !block.is_running() && !self.ever_running.contains(id) {
            return Ok(());
        }
        require!(is_first_since_reply, "{path}: a reply must stand between two results of {id}");
        require!(
            block.references().next().is_none(),
            "{path}: a running or late result cannot hold a `tool_reference`"
        );
        // A result without a call is for the check of pairs to report.
        let Some(call) = self.made.get(id) else { return Ok(()) };
        let name = call.json["name"].text();
        require!(
            self.types.contains_key(name),
            "{path}: the tool '{name}' has a running or late result, and must stay defined"
        );
        require!(
            self.types.get(name) == Some(&"custom")
                && matches!(call.json["caller"].kind(), "" | "direct"),
            "{path}: only a direct call of a custom tool can be running"
        );
        self.ever_running.insert(id);
        Ok(())
    }
}
