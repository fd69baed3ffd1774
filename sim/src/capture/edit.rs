//! The kinds of edit, and for each the append that does the same job.

use crate::json::quote;

use super::render;

pub(super) struct Edit {
    pub change: Change,
    /// In the later request, or in the earlier one for what is gone.
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// How many thinking blocks of the later request it invalidates.
    pub thinking: usize,
}

pub(super) enum Change {
    System,
    ToolAdded(String),
    ToolRemoved(String),
    ToolChanged(String),
    ToolLoaded(String),
    ToolDeferred(String),
    Message,
    SystemMessage,
    ToolResult,
    Reply,
    Inserted,
    Removed,
    TurnsDropped,
    Summary,
    ThinkingGap,
    ThinkingChanged,
}

/// What to do in place of an edit.
pub(super) struct Remedy {
    pub advice: &'static str,
    /// The JSON of the message to append, with `…` for what is the harness's to say.
    pub append: Option<String>,
    pub beta: Option<&'static str>,
}

impl Edit {
    pub fn new(change: Change, path: String, thinking: usize) -> Self {
        Self { change, path, before: None, after: None, thinking }
    }

    pub fn diff(self, before: Option<&str>, after: Option<&str>) -> Self {
        let [before, after] = match [before, after].map(|side| side.filter(|it| !it.is_empty())) {
            [Some(before), Some(after)] => render::excerpts(before, after).map(Some),
            sides => sides.map(|side| side.map(render::excerpt)),
        };
        Self { before, after, ..self }
    }
}

impl Change {
    /// Its name for programs, and a sentence for people.
    pub fn describe(&self) -> (&'static str, String) {
        let tool = |name: &str, what: &str| format!("the tool `{name}` {what}");
        match self {
            Self::System => ("system_changed", "the system prompt changed".into()),
            Self::ToolAdded(name) => ("tool_added", tool(name, "was added")),
            Self::ToolRemoved(name) => ("tool_removed", tool(name, "was removed")),
            Self::ToolChanged(name) => ("tool_changed", tool(name, "changed")),
            Self::ToolLoaded(name) => ("tool_changed", tool(name, "is no longer deferred")),
            Self::ToolDeferred(name) => ("tool_changed", tool(name, "is now deferred")),
            Self::Message => ("message_changed", "an earlier message changed".into()),
            Self::SystemMessage => ("message_changed", "an earlier system message changed".into()),
            Self::ToolResult => ("tool_result_changed", "an earlier tool result changed".into()),
            Self::Reply => ("reply_changed", "an earlier reply changed".into()),
            Self::Inserted => ("content_inserted", "content was put ahead of a reply".into()),
            Self::Removed => ("content_removed", "content that was sent before is gone".into()),
            Self::TurnsDropped => ("turns_dropped", "earlier turns were dropped".into()),
            Self::Summary => {
                ("summary_misplaced", "the turns behind the summary do not continue it".into())
            }
            Self::ThinkingGap => {
                ("thinking_gap", "the thinking around this block is not what it was".into())
            }
            Self::ThinkingChanged => ("thinking_changed", "a thinking block changed".into()),
        }
    }

    pub fn remedy(&self) -> Remedy {
        let advise = |advice| Remedy { advice, append: None, beta: None };
        let instruct = |advice| Remedy {
            append: Some(r#"{"role":"system","content":"…"}"#.into()),
            ..advise(advice)
        };
        let change_tool = |advice, kind: &str, tool: String| Remedy {
            advice,
            append: Some(format!(
                r#"{{"role":"system","content":[{{"type":"{kind}","tool":{tool}}}]}}"#
            )),
            beta: Some("inline-tools-2026-09-15"),
        };
        let reference = |name| format!(r#"{{"type":"tool_reference","name":{}}}"#, quote(name));
        let definition = |name| {
            format!(r#"{{"type":"tool_definition","definition":{{"name":{},…}}}}"#, quote(name))
        };
        match self {
            Self::System => instruct(
                "Keep `system` as it was first sent, and say what is new behind the next user \
                 message.",
            ),
            Self::ToolAdded(name) | Self::ToolChanged(name) => change_tool(
                "Keep `tools` as it was first sent, and define the tool behind the next user \
                 message.",
                "tool_addition",
                definition(name),
            ),
            Self::ToolLoaded(name) => change_tool(
                "Leave the tool deferred, and offer it behind the next user message.",
                "tool_addition",
                reference(name),
            ),
            Self::ToolRemoved(name) | Self::ToolDeferred(name) => change_tool(
                "Keep `tools` as it was first sent, and withdraw the tool behind the next user \
                 message. For one request without tools, set `tool_choice` to `none`.",
                "tool_removal",
                reference(name),
            ),
            Self::Message => Remedy {
                append: Some(r#"{"role":"user","content":"…"}"#.into()),
                ..advise("Send the message as it was, and put what is new into the next one.")
            },
            Self::SystemMessage => {
                instruct("Send the message as it was. A later system message overrides it.")
            }
            Self::Inserted => instruct(
                "Add content only at the end. An instruction goes behind the next user message.",
            ),
            Self::Removed => Remedy {
                advice: "Keep what was sent. Text for a single turn goes into a system message \
                         that stays in the list, and that the API stops showing by itself.",
                append: Some(
                    r#"{"role":"system","clear_at":"next_user_message","content":"…"}"#.into(),
                ),
                beta: Some("mid-conversation-system-clear-at-2026-08-21"),
            },
            Self::ToolResult => Remedy {
                beta: Some("context-management-2025-06-27"),
                ..advise(
                    "Shorten a result before it is first sent, or let the API clear old ones: add \
                     `clear_tool_uses_20250919` to `context_management.edits`.",
                )
            },
            Self::Reply | Self::ThinkingChanged => advise(
                "Send each reply back as it came, with every block and field, known or not, in \
                 its place.",
            ),
            Self::TurnsDropped | Self::Summary => Remedy {
                beta: Some("compact-2026-09-04"),
                ..advise(
                    "Send the old turns with `\"compaction\":{\"type\":\"summarize\"}`, and put \
                     the block that comes back in place of exactly those. Behind any other \
                     summary, leave out the thinking of the turns that you keep.",
                )
            },
            Self::ThinkingGap => advise(
                "Send all thinking back. If some must go, leave out the oldest, adjacent blocks \
                 together, and never put it back.",
            ),
        }
    }
}
