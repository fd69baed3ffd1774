//! Where things may go. This is the only code that knows the API's placement rules.
//!
//! A request ends with at most: the user message, an effort message, a lasting system message and
//! a turn-scoped one. System messages must follow a user message and precede a reply, so they are
//! made afresh for each attempt and sealed only once a reply stands behind them.

use std::collections::HashSet;

use super::announced::{Announced, Desired, Notice};
use super::history::History;
use super::message::{Message, Next};
use super::outbox::{Outbox, UserPart};
use super::role::Role;
use crate::api::Block;
use crate::api::beta;
use crate::json::{self, Writer};

const AFTER_CUT: &str =
    "Your last reply was cut off by the output limit. Continue from where it stopped.";
const AFTER_SUMMARY: &str = "Continue.";

/// What a request adds to the sealed messages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tail {
    pub user: Option<UserPart>,
    pub system: Vec<Message>,
    pub betas: Vec<&'static str>,
    /// How many of the outbox's reminders it takes.
    pub reminders: usize,
}

/// How the model can be told things.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Channels {
    /// Without them, everything travels as trailing text of the user message.
    pub system_messages: bool,
    /// Without them, the model is told in words which tools it may call.
    pub tool_changes: bool,
    /// Whether a new epoch has reset the effort, which only user text can bring back.
    pub restating: bool,
    /// Whether code that Anthropic runs waits for a result.
    pub results_only: bool,
    /// Whether a late result needs a message without the user's words.
    pub late_results_apart: bool,
}

impl Outbox {
    /// Lays out the end of the next request. Every call must have its result, and `late` calls in
    /// the background have theirs.
    pub fn place(
        &self,
        history: &History,
        late: usize,
        desired: &Desired<'_>,
        channels: Channels,
    ) -> Tail {
        let (position, announced) = (history.position(), history.announced());
        if position.next == Next::Paused {
            return Tail::default();
        }
        let mut user = UserPart { marked: true, ..UserPart::default() };
        if !position.open.is_empty() || channels.results_only {
            // Until the server has finished its own call, it takes results and nothing else.
            return Tail { user: Some(user), ..Tail::default() };
        }

        let has_nudge = desired.feedback.is_some() || position.next == Next::Cut;
        let is_apart = channels.late_results_apart && late > 0;
        user.late = if is_apart && has_nudge { 0 } else { late };
        user.inputs = if is_apart && !has_nudge { 0 } else { self.inputs.len() };
        let effort = announced.effort_due(desired);
        let nudge = match position.next {
            _ if desired.feedback.is_some() => desired.feedback,
            _ if user.inputs > 0 => None,
            Next::Cut => Some(AFTER_CUT),
            _ if is_apart => None,
            _ if channels.restating && effort.is_some() => Some(AFTER_SUMMARY),
            Next::Calls => None,
            Next::Rest | Next::Waiting if late > 0 => None,
            _ => Some(AFTER_SUMMARY),
        };
        user.extra.extend(nudge.map(Block::from_text));
        // A new level starts with new input, and tool results alone are none.
        let effort = effort.filter(|_| user.inputs > 0 || nudge.is_some());

        let notices = announced.due(desired);
        let in_round = matches!(position.next, Next::Calls | Next::Interrupted | Next::Waiting);
        let lasting = desired.reminders.iter().filter(|_| in_round);
        let reminders = lasting.chain(&self.reminders).chain(&desired.passing);
        let reminders: Vec<Block> = reminders.map(|text| Block::from_text(text)).collect();
        let mut tail = Tail { reminders: self.reminders.len(), ..Tail::default() };

        if !channels.system_messages {
            let texts = notices.iter().flat_map(|notice| words(notice, announced, desired));
            user.extra.extend(texts.chain(reminders));
            user.notices = notices;
            return Tail { user: Some(user), ..tail };
        }

        if let Some(level) = effort {
            let config = format!(r#","output_config":{{"effort":"{}"}}"#, level.name());
            let message = Message::with_members(Role::System, &config, [""; 0]);
            tail.system.push(Message { notices: vec![Notice::Effort(level)], ..message });
            tail.betas.push(beta::MESSAGE_EFFORT);
        }
        if !notices.is_empty() {
            if channels.tool_changes && notices.iter().any(Notice::is_tool_change) {
                tail.betas.push(beta::TOOL_CHANGES);
            }
            // A deferred definition takes no cache marker.
            user.marked = matches!(notices.last(), Some(Notice::Define { hidden: true, .. }));
            let blocks = notices.iter().flat_map(|notice| {
                let change = tool_change(notice).filter(|_| channels.tool_changes);
                change.map_or_else(|| words(notice, announced, desired), |change| vec![change])
            });
            let message = Message::new(Role::System, blocks);
            tail.system.push(Message { notices, marked: !user.marked, ..message });
        }
        if !reminders.is_empty() {
            let scope = r#","clear_at":"next_user_message""#;
            tail.system.push(Message::with_members(Role::System, scope, reminders));
            tail.betas.push(beta::CLEAR_AT);
        }
        Tail { user: Some(user), ..tail }
    }
}

fn tool_change(notice: &Notice) -> Option<Block> {
    let reference = |name: &str| Writer::typed("tool_reference").text("name", name);
    let (change, tool) = match notice {
        Notice::Add(name) => ("tool_addition", reference(name)),
        Notice::Remove(name) => ("tool_removal", reference(name)),
        Notice::Define { definition, hidden, .. } => {
            let definition = match hidden {
                true => json::extend(definition, "defer_loading", "true"),
                false => definition.to_string(),
            };
            ("tool_addition", Writer::typed("tool_definition").raw("definition", definition))
        }
        _ => return None,
    };
    Some(Block::new(Writer::typed(change).raw("tool", tool.finish()).finish()))
}

fn words(notice: &Notice, announced: &Announced, desired: &Desired<'_>) -> Vec<Block> {
    texts(notice, announced, desired).iter().map(|text| Block::from_text(text)).collect()
}

/// A notice in words, one text for each block.
fn texts(notice: &Notice, announced: &Announced, desired: &Desired<'_>) -> Vec<String> {
    match notice {
        Notice::Add(name) | Notice::Define { name, .. } => {
            vec![format!("The tool `{name}` is available from here on.")]
        }
        Notice::Remove(name) => vec![format!("The tool `{name}` is not available from here on.")],
        Notice::System(system) => vec![format!(
            "The system prompt has changed. What follows replaces it from here on; instructions \
             given during the conversation still apply.\n\n{system}"
        )],
        Notice::Mode(mode) => {
            let ended = announced.mode.as_ref().map(|old| {
                format!("The earlier instruction for the mode `{}` has ended.", old.name)
            });
            let begun = mode.as_ref().map(|new| format!("Mode `{}`: {}", new.name, new.instruct));
            ended.into_iter().chain(begun).collect()
        }
        Notice::Text(slot) if announced.texts.contains_key(&slot.name) => vec![format!(
            "`{}` has changed. What follows replaces it from here on.\n\n{}",
            slot.name,
            slot.tagged()
        )],
        Notice::Text(slot) => vec![slot.tagged()],
        Notice::TextEnded(name) => vec![format!("What was given as `{name}` no longer applies.")],
        Notice::Instructed { from, to } => {
            let texts = desired.instructions.get(*from..*to).unwrap_or_default();
            // One that was given again and again is stated once, in its latest place.
            let mut stated = HashSet::new();
            let latest: Vec<_> = texts.iter().rev().filter(|text| stated.insert(*text)).collect();
            latest.into_iter().rev().map(ToString::to_string).collect()
        }
        Notice::Effort(_) => Vec::new(),
    }
}
