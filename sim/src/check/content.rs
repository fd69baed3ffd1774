//! The shape of messages and of their blocks.

use super::fields::{is_identifier, only};
use crate::call::Call;
use crate::conversation::{Block, Message, Role, image_size};
use crate::json::Json;
use crate::rejection::{Checked, Rejection, require};

pub(super) fn check(call: &Call) -> Checked {
    let conversation = call.conversation;
    require!(conversation.last().is_some(), "messages: at least one message is required");
    require!(conversation.messages.len() <= 100_000, "messages: at most 100000 are allowed");
    for block in &conversation.system {
        require!(block.kind == "text", "system.{}.type: Input should be 'text'", block.index);
        require!(!block.text.is_empty(), "system: text content blocks must be non-empty");
    }
    for message in conversation.messages.iter().filter(|message| message.role != Role::System) {
        self::message(call, message)?;
    }
    images(call)
}

fn message(call: &Call, message: &Message) -> Checked {
    let i = message.index;
    require!(
        !message.json["clear_at"].is_present(),
        "messages.{i}.clear_at: clear_at is only permitted on role 'system' messages"
    );
    only(message.json, &["role", "content"], || format!("messages.{i}"))?;
    require!(
        message.role != Role::User || !message.blocks.is_empty(),
        "messages.{i}: user messages must have non-empty content"
    );
    for block in &message.blocks {
        self::block(call, message, block)?;
    }
    let blank = |block: &Block| block.kind == "text" && block.text.trim().is_empty();
    let refused = match message.role {
        Role::User => message.blocks.iter().any(blank),
        _ => !message.blocks.is_empty() && message.blocks.iter().all(blank),
    };
    require!(!refused, "messages: text content blocks must contain non-whitespace text");
    Ok(())
}

fn block(call: &Call, message: &Message, block: &Block) -> Checked {
    let (json, kind, from_user) = (block.json, block.kind, message.role == Role::User);
    let path = || format!("messages.{}.content.{}.{kind}", message.index, block.index);
    let required: &[&str] = match kind {
        "" => &["type"],
        "thinking" => &["thinking", "signature"],
        "redacted_thinking" => &["data"],
        "tool_use" => &["id", "name"],
        "tool_result" => &["tool_use_id"],
        _ => &[],
    };
    for key in required {
        require!(json[key].as_str().is_some(), "{}.{key}: Field required", path());
    }
    let permitted = match kind {
        "thinking" | "redacted_thinking" | "tool_use" | "server_tool_use" => !from_user,
        "tool_result" | "image" => from_user,
        "document" => from_user || call.old_version,
        "tool_addition" | "tool_removal" => false,
        _ => true,
    };
    require!(permitted, "{}: `{kind}` blocks are not permitted in this role", path());
    // A reply may have fields that are newer than this list, and they must go back. So only the
    // blocks that a client writes itself are held to one.
    match kind {
        "text" => {
            require!(!block.text.is_empty(), "messages: text content blocks must be non-empty");
            if from_user {
                only(json, &["type", "text", "cache_control", "citations"], path)?;
                require!(
                    call.old_version || json["citations"].items().is_empty(),
                    "{}.citations: citations are not permitted on user text",
                    path()
                );
            }
        }
        "tool_use" => {
            require!(json["input"].is_object(), "{}.input: Input should be an object", path());
            require!(
                (1..=200).contains(&json["name"].text().chars().count()),
                "{}.name: String should have at least 1 and at most 200 characters",
                path()
            );
            require!(
                is_identifier(json["id"].text(), usize::MAX, b""),
                "{}.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
                path()
            );
        }
        "tool_result" => result(json, path)?,
        "compaction" => {
            let known = [
                "type",
                "content",
                "encrypted_content",
                "signature",
                "tool_changes",
                "cache_control",
            ];
            only(json, &known, path)?;
            require!(json["content"].as_str() != Some(""), "{}.content: cannot be empty", path());
        }
        _ => {}
    }
    Ok(())
}

fn result(json: &Json, path: impl Fn() -> String) -> Checked {
    let known =
        ["type", "tool_use_id", "content", "is_error", "cache_control", "status", "toolset_name"];
    only(json, &known, &path)?;
    let content = &json["content"];
    require!(
        !content.is_set() || content.is_list() || content.as_str().is_some(),
        "{}.content: Input should be a valid string or list",
        path()
    );
    require!(
        !content.items().iter().any(|item| item.kind() == "text" && item["text"].text().is_empty()),
        "messages: text content blocks must be non-empty"
    );
    require!(
        !json["status"].is_set() || !json["is_error"].is_set(),
        "{}: `status` and `is_error` cannot both be set",
        path()
    );
    if json["is_error"].is_true() {
        require!(
            !content.text().is_empty() || !content.items().is_empty(),
            "{}: content cannot be empty if `is_error` is true",
            path()
        );
        require!(
            content.items().iter().all(|item| item.kind() == "text"),
            "{}: all content must be type `text` if `is_error` is true",
            path()
        );
    }
    Ok(())
}

fn images(call: &Call) -> Checked {
    let images: Vec<_> = call.conversation.media("image").collect();
    let most = if call.model.context_window() > 200_000 { 600 } else { 100 };
    require!(images.len() <= most, "too many images: {} > {most} maximum", images.len());
    let (limit, when) =
        if images.len() > 20 { (3000, " for many-image requests") } else { (8000, "") };
    for image in images {
        require!(image["source"]["data"].text().len() <= 10 << 20, "image exceeds 10 MB maximum");
        if image_size(image).is_some_and(|(width, height)| width.max(height) > limit) {
            let message = format!(
                "At least one of the image dimensions exceed max allowed size{when}: {limit} pixels"
            );
            return Err(Rejection::coded("image_dimensions_too_large", message));
        }
    }
    Ok(())
}
