//! Every call has its result, and every result its call.

use std::collections::HashSet;

use crate::call::Call;
use crate::conversation::{Block, Role};
use crate::rejection::{Checked, Rejection, require};

/// Paths in these errors count turns, as the API's do: neighbours of one role are one message,
/// and a system message belongs to the turn ahead of it.
pub(super) fn check(call: &Call) -> Checked {
    let mut open = Open::default();
    // A call that was running at a summary can still end, if the messages ahead of that are sent.
    let summarized = call.conversation.messages.iter().take(call.conversation.start.0);
    for result in summarized.flat_map(|it| &it.blocks).filter(|it| it.kind == "tool_result") {
        open.running.remove(result.call_id());
        open.running.extend(result.is_running().then(|| result.call_id()));
    }
    let (mut speaker, mut turn, mut offset) = (None, call.conversation.start.0, 0);
    for (message, blocks) in call.conversation.visible() {
        let role = message.role;
        if role != Role::System && speaker.replace(role).is_some_and(|earlier| earlier != role) {
            (turn, offset) = (turn + 1, 0);
        }
        match role {
            Role::System if message.is_directive() => {}
            Role::System => open.all_answered()?,
            Role::Assistant => open.assistant(turn, offset, blocks)?,
            Role::User => {
                open.has_words &= offset > 0;
                blocks.iter().try_for_each(|block| open.user(turn, offset, block))?;
            }
        }
        offset += blocks.len();
    }
    open.all_answered()
}

#[derive(Default)]
struct Open<'a> {
    ids: HashSet<&'a str>,
    /// The calls of the last assistant turn, and its index.
    calls: Vec<&'a str>,
    asked_in: usize,
    unanswered: HashSet<&'a str>,
    results_began: bool,
    /// Whether the current turn has held anything but results.
    has_words: bool,
    /// Calls whose last result said that more is to come.
    running: HashSet<&'a str>,
    server_calls: Vec<&'a Block<'a>>,
}

impl<'a> Open<'a> {
    fn assistant(&mut self, i: usize, offset: usize, blocks: &'a [Block<'a>]) -> Checked {
        if std::mem::take(&mut self.results_began) {
            self.all_answered()?;
            self.calls.clear();
        }
        self.asked_in = i;
        echo(i, blocks)?;
        for block in blocks {
            let j = offset + block.index;
            if block.kind == "tool_use" {
                let id = block.call_id();
                require!(
                    self.ids.insert(id),
                    "messages.{i}.content.{j}: `tool_use` ids must be unique"
                );
                self.calls.push(id);
                self.unanswered.insert(id);
            } else if block.is_server_call() {
                self.server_calls.push(block);
            } else if block.is_server_result() {
                let (id, kind, before) = (block.call_id(), block.kind, self.server_calls.len());
                self.server_calls.retain(|call| call.call_id() != id);
                require!(
                    self.server_calls.len() < before,
                    "messages.{i}.content.{j}: unexpected `tool_use_id` found in `{kind}` blocks: \
                     {id}. Each `{kind}` block must have a corresponding `server_tool_use` block \
                     before it."
                );
            }
        }
        Ok(())
    }

    fn user(&mut self, i: usize, offset: usize, block: &Block<'a>) -> Checked {
        self.results_began = true;
        if block.kind != "tool_result" {
            self.has_words = true;
            self.all_answered()?;
            let Some(call) = self.server_calls.first() else { return Ok(()) };
            let (tool, id) = (call.json["name"].text(), call.call_id());
            return Err(Rejection::invalid(format!(
                "messages.{}: `{tool}` tool use with id `{id}` was found without a corresponding \
                 `{tool}_tool_result` block",
                self.asked_in
            )));
        }
        let (j, id) = (offset + block.index, block.call_id());
        require!(
            !self.running.contains(id) || self.server_calls.is_empty() || !self.calls.is_empty(),
            "messages.{i}.content.{j}: a late result cannot follow a paused reply"
        );
        require!(
            self.unanswered.remove(id) || self.running.remove(id),
            "messages.{i}.content.{j}: unexpected `tool_use_id` found in `tool_result` blocks: \
             {id}. Each `tool_result` block must have a corresponding `tool_use` block in the \
             previous message."
        );
        require!(
            !self.has_words,
            "messages.{i}.content.{j}: a late result must stand ahead of text"
        );
        if block.is_running() {
            self.running.insert(id);
        }
        Ok(())
    }

    fn all_answered(&self) -> Checked {
        let missing = self.calls.iter().copied().filter(|id| self.unanswered.contains(id));
        require!(
            self.unanswered.is_empty(),
            "messages.{}: `tool_use` ids were found without `tool_result` blocks immediately \
             after: {}. Each `tool_use` block must have a corresponding `tool_result` block in the \
             next message.",
            self.asked_in,
            missing.collect::<Vec<_>>().join(", ")
        );
        Ok(())
    }
}

/// Of what a model wrote before it was replaced, only text and finished server calls go back.
fn echo(i: usize, blocks: &[Block]) -> Checked {
    let Some(last) = blocks.iter().rposition(|block| block.kind == "fallback") else {
        return Ok(());
    };
    for block in blocks.iter().take(last) {
        let answers =
            |other: &Block| other.is_server_result() && other.call_id() == block.call_id();
        let unfinished = block.is_server_call() && !blocks.iter().any(answers);
        require!(
            !unfinished
                && !block.is_thinking()
                && !matches!(block.kind, "tool_use" | "connector_text"),
            "messages.{i}.content.{}: a `{}` block cannot be sent back ahead of a `fallback` block",
            block.index,
            block.kind
        );
    }
    Ok(())
}
