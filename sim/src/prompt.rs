//! What a model is shown of a conversation: the sequence that is billed and cached.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::binding::{Fate, Thought};
use super::call::Call;
use super::conversation::{Block, Message, Role, tokens};
use super::json::{Json, hash, mix};

pub(crate) const COMPACT: &str = "compact_20260112";
pub(crate) const CLEAR_TOOL_USES: &str = "clear_tool_uses_20250919";
pub(crate) const CLEAR_THINKING: &str = "clear_thinking_20251015";

pub(crate) const FIVE_MINUTES: Duration = Duration::from_secs(5 * 60);
pub(crate) const ONE_HOUR: Duration = Duration::from_secs(60 * 60);
/// The size of what stands in for a cleared tool result or input.
const PLACEHOLDER: u64 = 8;

pub(crate) struct Prompt {
    pub(crate) points: Vec<Point>,
    /// How many of the points belong to `tools` and `system`.
    head: usize,
    end: Point,
    pub(crate) applied_edits: Vec<Value>,
    pub(crate) cleared_tokens: u64,
}

/// The end of a block: a place where the cache can be written or read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Point {
    pub(crate) hash: u64,
    /// Of everything up to here.
    pub(crate) tokens: u64,
    /// A run of calls shares one position, and so does a run of results.
    pub(crate) position: usize,
    /// The lifetime of the breakpoint, if there is one.
    pub(crate) ttl: Option<Duration>,
}

/// A block of a message on its way into the prompt.
struct Shown<'a> {
    message: &'a Message<'a>,
    block: &'a Block<'a>,
    tokens: u64,
}

impl Prompt {
    pub(crate) fn render(call: &Call, fates: &[(&Thought, Fate)]) -> Self {
        let conversation = call.conversation;
        let mut this = Self {
            points: Vec::new(),
            head: 0,
            end: Point { hash: hash(call.model.id), ..Point::default() },
            applied_edits: Vec::new(),
            cleared_tokens: 0,
        };
        for tool in conversation.tools.iter().filter(|tool| !tool.deferred) {
            this.push(tool.exact(), tokens(tool.json), marker(tool.json), false);
        }
        let cites = conversation.media("document").any(|d| d["citations"]["enabled"].is_true());
        this.end.hash = mix(mix(this.end.hash, call.is_fast().into()), cites.into());
        for block in &conversation.system {
            this.push(block.exact, block.tokens, marker(block.json), false);
        }
        this.head = this.points.len();
        this.end.hash = mix(this.end.hash, message_settings(call));

        let mut shown = shown(call, fates);
        this.edit(call, &mut shown);
        let last_markable = shown.iter().rposition(|it| is_markable(it.message, it.block));
        let automatic = Some(&call.body["cache_control"]).filter(|marker| marker.is_set());
        let mut previous = "";
        for (index, Shown { message, block, tokens }) in shown.into_iter().enumerate() {
            let explicit = marker(block.json).filter(|_| message.index >= call.inherited);
            let marker = explicit.or(automatic.filter(|_| Some(index) == last_markable));
            let in_run = block.kind == previous && matches!(previous, "tool_use" | "tool_result");
            this.push(mix(block.exact, tokens), tokens, marker, in_run);
            previous = block.kind;
        }
        this
    }

    fn push(&mut self, digest: u64, tokens: u64, marker: Option<&Json>, in_run: bool) {
        self.end = Point {
            hash: mix(self.end.hash, digest),
            tokens: self.end.tokens + tokens,
            position: self.end.position + usize::from(!in_run),
            ttl: marker.map(|it| if it["ttl"].text() == "1h" { ONE_HOUR } else { FIVE_MINUTES }),
        };
        self.points.push(self.end);
    }

    pub(crate) fn tokens(&self) -> u64 {
        self.end.tokens
    }

    /// Puts a summary in place of all messages.
    pub(crate) fn replace_messages(&mut self, summary: &str) {
        self.points.truncate(self.head);
        self.end = self.points.last().copied().unwrap_or_default();
        self.push(hash(summary), summary.len().div_ceil(4) as u64, None, false);
    }

    fn edit(&mut self, call: &Call, shown: &mut Vec<Shown>) {
        let size = |shown: &[Shown]| shown.iter().map(|it| it.tokens).sum::<u64>();
        for edit in call.body["context_management"]["edits"].items() {
            let before = size(shown);
            let (unit, count) = match edit.kind() {
                CLEAR_THINKING => ("cleared_thinking_turns", clear_thinking(edit, shown)),
                CLEAR_TOOL_USES => {
                    ("cleared_tool_uses", clear_tool_uses(edit, self.end.tokens + before, shown))
                }
                _ => continue,
            };
            if count > 0 {
                let cleared = before - size(shown);
                self.cleared_tokens += cleared;
                self.applied_edits.push(
                    json!({"type": edit.kind(), unit: count, "cleared_input_tokens": cleared}),
                );
            }
        }
    }
}

/// The marker on a block or tool, or on what it holds.
pub(crate) fn marker<'a>(json: &'a Json<'a>) -> Option<&'a Json<'a>> {
    let inner = json["content"].items().iter().chain([&json["tool"]["definition"]]);
    [json].into_iter().chain(inner).map(|it| &it["cache_control"]).find(|marker| marker.is_set())
}

/// Whether automatic caching may put its breakpoint here.
pub(crate) fn is_markable(message: &Message, block: &Block) -> bool {
    !block.is_thinking() && !message.is_turn_scoped()
}

/// Whatever invalidates the cached messages when it changes.
fn message_settings(call: &Call) -> u64 {
    let (body, config) = (call.body, &call.body["output_config"]);
    let settings = [
        hash(body["tool_choice"]["type"].as_str().unwrap_or("auto")),
        body["tool_choice"]["name"].digest(),
        hash(call.thinking()),
        body["thinking"]["budget_tokens"].digest(),
        hash(call.effort().unwrap_or("")),
        config["format"].digest(),
        config["task_budget"].digest(),
        call.conversation.media("image").next().is_some().into(),
    ];
    settings.into_iter().fold(0, mix)
}

fn shown<'a>(call: &Call<'a>, fates: &[(&Thought, Fate)]) -> Vec<Shown<'a>> {
    let conversation = call.conversation;
    let dropped = fates.iter().filter(|(_, fate)| *fate != Fate::MismatchAllowed);
    let dropped: HashSet<_> = dropped.map(|(thought, _)| thought.at).collect();
    let last_user = conversation.last_user();
    let mut shown = Vec::new();
    for (message, blocks) in conversation.visible() {
        if message.is_turn_scoped() && message.index < last_user {
            continue;
        }
        for block in blocks {
            let hidden = match block.kind {
                "fallback" => true,
                "compaction" => !block.is_summary(),
                _ => block.is_thinking() && dropped.contains(&(message.index, block.index)),
            };
            if !hidden {
                // A signature stands for reasoning of one size, however its numbers came out.
                let hidden_reasoning = block.is_thinking().then_some(32);
                shown.push(Shown {
                    message,
                    block,
                    tokens: hidden_reasoning.unwrap_or(block.tokens),
                });
            }
        }
    }
    shown
}

/// Removes the thinking of all but the newest turns, and says from how many.
fn clear_thinking(edit: &Json, shown: &mut Vec<Shown>) -> usize {
    if edit["keep"].text() == "all" || edit["keep"].kind() == "all" {
        return 0;
    }
    // The first message with thinking of each turn. A tool loop is one turn.
    let mut turns = Vec::new();
    let mut fresh = true;
    for Shown { message, block, .. } in shown.iter() {
        fresh |= message.role == Role::User && block.kind != "tool_result";
        if block.is_thinking() && std::mem::take(&mut fresh) {
            turns.push(message.index);
        }
    }
    let cleared = turns.len().saturating_sub(edit["keep"]["value"].count().unwrap_or(1) as usize);
    let kept_from = turns.get(cleared).copied().unwrap_or(0);
    shown.retain(|it| !it.block.is_thinking() || it.message.index >= kept_from);
    cleared
}

/// Shrinks all but the newest tool results to placeholders, and says how many.
fn clear_tool_uses(edit: &Json, prompt_tokens: u64, shown: &mut [Shown]) -> usize {
    let calls = shown.iter().map(|it| it.block).filter(|block| block.kind == "tool_use");
    let calls: Vec<_> = calls.collect();
    let trigger = &edit["trigger"];
    let measure = if trigger.kind() == "tool_uses" { calls.len() as u64 } else { prompt_tokens };
    if measure <= trigger["value"].count().unwrap_or(100_000) {
        return 0;
    }
    let lists = |key: &str, name: &str| edit[key].items().iter().any(|item| item.text() == name);
    let old = calls.len().saturating_sub(edit["keep"]["value"].count().unwrap_or(3) as usize);
    let is_async = shown.iter().filter(|it| it.block.is_running()).map(|it| it.block.call_id());
    let is_async: HashSet<&str> = is_async.collect();
    let inputs_too: HashMap<&str, bool> = (calls.iter().take(old))
        .map(|call| (call.call_id(), call.json["name"].text()))
        .filter(|(id, name)| !lists("exclude_tools", name) && !is_async.contains(id))
        .map(|(id, name)| {
            (id, edit["clear_tool_inputs"].is_true() || lists("clear_tool_inputs", name))
        })
        .collect();
    let saving = |it: &Shown| match (it.block.kind, inputs_too.get(it.block.call_id())) {
        ("tool_result", Some(_)) | ("tool_use", Some(true)) => {
            it.tokens.saturating_sub(PLACEHOLDER)
        }
        _ => 0,
    };
    if shown.iter().map(saving).sum::<u64>() < edit["clear_at_least"]["value"].count().unwrap_or(0)
    {
        return 0;
    }
    for it in shown {
        it.tokens -= saving(it);
    }
    inputs_too.len()
}
