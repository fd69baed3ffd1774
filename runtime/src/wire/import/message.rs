//! One message of a body: its shape, and its blocks as a session keeps them.

use super::fault::{Checked, is_identifier, list, object, only, require, text};
use super::prefix::effort;
use crate::api::{Block, BlockKind, has_substance, is_blank};
use crate::json::{self, Object, Writer};
use crate::model::Level;
use crate::transcript::Role;

pub(super) struct Said {
    pub path: String,
    pub role: Role,
    /// Each with its path.
    pub blocks: Vec<(String, Block)>,
    /// Whether a system message holds only until the next user message.
    pub is_scoped: bool,
    pub effort: Option<Level>,
}

impl Said {
    /// The index of the last block at which another model has taken over.
    pub fn handover(&self) -> Option<usize> {
        self.blocks.iter().rposition(|(_, block)| block.kind() == BlockKind::Fallback)
    }
}

pub(super) fn read(index: usize, json: &str) -> Checked<Said> {
    let path = format!("messages.{index}");
    let message = object(json, &path)?;
    let (role, members): (_, &[_]) = match message.escaped("role") {
        Some("user") => (Role::User, &["role", "content"]),
        Some("assistant") => (Role::Assistant, &["role", "content"]),
        Some("system") => (Role::System, &["role", "content", "clear_at", "output_config"]),
        _ => return Err(format!("{path}.role: it must be `user`, `assistant` or `system`")),
    };
    only(&message, members, &path)?;
    let at = format!("{path}.content");
    require(message.raw("content").is_some(), &at, "it must be a string or a list")?;
    let mut blocks = content(&message, &at)?;
    // The API sends such blocks, and does not take them back.
    blocks.retain(|(_, block)| {
        role != Role::Assistant || block.text().is_none_or(|it| !it.is_empty())
    });
    blocks.iter().try_for_each(|(path, block)| check(role, block, path))?;

    let effort = effort(&message.object("output_config"), &format!("{path}.output_config"))?;
    let says_something = match role {
        Role::Assistant => blocks.is_empty() || has_substance(&unpathed(&blocks)),
        _ => !blocks.is_empty() || effort.is_some(),
    };
    require(says_something, &at, "it must not be empty")?;
    let is_scoped = match message.raw("clear_at").map(json::between_quotes) {
        None | Some(Some("never")) => false,
        Some(Some("next_user_message")) => true,
        Some(_) => {
            return Err(format!("{path}.clear_at: it must be `next_user_message` or `never`"));
        }
    };
    let is_text =
        effort.is_none() && blocks.iter().all(|(_, block)| block.kind() == BlockKind::Text);
    require(!is_scoped || is_text, &path, "a message with `clear_at` can hold only text")?;
    let said = Said { path, role, blocks, is_scoped, effort };
    for (path, block) in &said.blocks[..said.handover().unwrap_or(0)] {
        let is_declined = block.kind().is_thinking() || block.kind() == BlockKind::ToolUse;
        require(!is_declined, path, "it cannot stand ahead of a `fallback` block; leave it out")?;
    }
    Ok(said)
}

pub(super) fn unpathed(blocks: &[(String, Block)]) -> Vec<Block> {
    blocks.iter().map(|(_, block)| block.clone()).collect()
}

/// The blocks in the `content` of a message or of a result.
fn content(holder: &Object<'_>, path: &str) -> Checked<Vec<(String, Block)>> {
    if let Some(text) = holder.string("content") {
        return Ok(vec![(path.to_owned(), Block::from_text(&text))]);
    }
    let blocks = list(holder, "content", path)?.into_iter().enumerate().map(|(index, json)| {
        let path = format!("{path}.{index}");
        let block = object(json, &path)?;
        text(&block, "type", &path)?;
        Ok((path, Block::new(tidied(&block, NESTING))))
    });
    blocks.collect()
}

/// A result can hold a document, whose source can hold text.
const NESTING: usize = 3;

/// A block or a source with its `type` first, and with a result's text as a block. It has no cache marker,
/// and nothing that the Python SDK keeps for itself.
fn tidied(block: &Object<'_>, depth: usize) -> String {
    let inner = |json: &str| match Object::parse(json) {
        Ok(inner) if depth > 0 && inner.escaped("type").is_some() => tidied(&inner, depth - 1),
        _ => json.to_owned(),
    };
    let members = block
        .members()
        .filter(|(key, _)| !matches!(*key, "type" | "cache_control" | "parsed_output"));
    let tidied =
        members.fold(Writer::default().maybe("type", block.raw("type")), |writer, (key, json)| {
            let json = match (block.kind(), key) {
                ("image" | "document", "source") | ("tool_addition", "tool") => inner(json),
                (_, "definition") => without_marker(json),
                ("tool_result" | "search_result" | "content", "content")
                    if json.starts_with('[') =>
                {
                    json::array(json::items(json).into_iter().map(inner))
                }
                ("tool_result", "content")
                    if let Some(text) = block.string(key).filter(|it| !is_blank(it)) =>
                {
                    json::array([Block::from_text(&text)])
                }
                _ => json.to_owned(),
            };
            writer.raw(key, json)
        });
    tidied.finish()
}

fn without_marker(json: &str) -> String {
    let tool = Object::of(json);
    let members = tool.members().filter(|(key, _)| *key != "cache_control");
    members.fold(Writer::default(), |writer, (key, json)| writer.raw(key, json)).finish()
}

fn check(role: Role, block: &Block, path: &str) -> Checked {
    use BlockKind::{
        Compaction, Media, RedactedThinking, SearchResult, ServerToolUse, Text, Thinking,
        ToolResult, ToolUse,
    };

    let members = block.members();
    let is_tool_change = matches!(members.kind(), "tool_addition" | "tool_removal");
    let is_permitted = match block.kind() {
        Text => true,
        _ if role == Role::System || is_tool_change => role == Role::System && is_tool_change,
        Thinking | RedactedThinking | ToolUse | ServerToolUse | Compaction => {
            role == Role::Assistant
        }
        ToolResult | Media | SearchResult => role == Role::User,
        kind if kind.is_server_result() => role == Role::Assistant,
        _ => true,
    };
    require(
        is_permitted,
        path,
        format_args!("a `{}` block cannot stand in a message of the {role}", members.kind()),
    )?;
    let filled = |key| {
        require(
            !text(&members, key, path)?.is_empty(),
            format_args!("{path}.{key}"),
            "it must not be empty",
        )
    };
    match block.kind() {
        Text if role == Role::Assistant => filled("text"),
        Text => {
            only(&members, &["type", "text", "citations"], path)?;
            let at = format_args!("{path}.citations");
            require(members.array("citations").is_empty(), at, "only a reply can have any")?;
            require(!is_blank(&text(&members, "text", path)?), path, "its text must not be blank")
        }
        Thinking => text(&members, "thinking", path).and_then(|_| filled("signature")),
        RedactedThinking => filled("data"),
        Media => require(
            !members.object("source").kind().is_empty(),
            format_args!("{path}.source"),
            "it must be an object with a `type`",
        ),
        ToolUse | ServerToolUse => {
            filled("name")?;
            let why = "an id has only letters, digits, `_` and `-`";
            require(is_identifier(&text(&members, "id", path)?), format_args!("{path}.id"), why)?;
            object(members.raw("input").unwrap_or_default(), &format!("{path}.input")).map(drop)
        }
        ToolResult => check_result(&members, path),
        _ => Ok(()),
    }
}

fn check_result(result: &Object<'_>, path: &str) -> Checked {
    only(result, &["type", "tool_use_id", "content", "is_error", "status", "toolset_name"], path)?;
    text(result, "tool_use_id", path)?;
    let has_both = result.raw("status").is_some() && result.raw("is_error").is_some();
    require(!has_both, path, "it cannot have both `status` and `is_error`")?;
    let is_flag = result.raw("is_error").is_none_or(|json| matches!(json, "true" | "false"));
    require(is_flag, format_args!("{path}.is_error"), "it must be true or false")?;
    let (at, is_error) = (format!("{path}.content"), result.flag("is_error"));
    let blocks =
        if result.escaped("content") == Some("") { Vec::new() } else { content(result, &at)? };
    require(!is_error || !blocks.is_empty(), at, "that of an error must not be empty")?;
    blocks.iter().try_for_each(|(path, block)| match block.text() {
        Some(text) => require(!text.is_empty(), path, "its text must not be empty"),
        None if is_error => Err(format!("{path}: an error can hold only text")),
        None => require(!block.kind().is_call(), path, "a result cannot hold a call"),
    })
}
