//! System messages: what they may hold and where they may stand.

use super::fields::only;
use super::parameters;
use crate::betas;
use crate::call::Call;
use crate::conversation::{Block, Message, Role};
use crate::models;
use crate::rejection::{Checked, EXTRA, require};

const DIRECTIVE: &str =
    "; the directive-only form (content: [] with output_config) is accepted at any position";
const SCOPED: &str = "a turn-scoped system message";
const CLEAR_AT: &str = "(clear_at: 'next_user_message')";

pub(super) fn check(call: &Call) -> Checked {
    let messages = &call.conversation.messages;
    let mut before = None;
    for group in messages.chunk_by(|a, b| a.role == b.role) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        if first.role != Role::System {
            before = Some(last);
            continue;
        }
        for message in group {
            content(call, message)?;
            effort(call, message)?;
        }
        if !group.iter().all(Message::is_directive) {
            placement(before, group, first.index)?;
            require!(
                messages.get(last.index + 1).is_none_or(|next| next.role == Role::Assistant),
                "messages.{}: role 'system' must precede an 'assistant' message or end the \
                 array{DIRECTIVE}",
                last.index
            );
        }
    }
    Ok(())
}

fn placement(before: Option<&Message>, group: &[Message], i: usize) -> Checked {
    require!(
        before.is_some(),
        "messages.{i}: use the top-level 'system' parameter for the initial system prompt{DIRECTIVE}"
    );
    if let Some(reply) = before.filter(|before| before.role == Role::Assistant) {
        require!(
            reply.blocks.last().is_some_and(Block::is_server_result),
            "messages.{i}: role 'system' must follow a 'user' message or an 'assistant' message \
             ending in a server tool result{DIRECTIVE}"
        );
        require!(
            !group.iter().flat_map(|message| &message.blocks).any(Block::is_tool_change),
            "messages.{i}: tool_addition/tool_removal cannot follow a paused 'assistant' message"
        );
    }
    Ok(())
}

fn content(call: &Call, message: &Message) -> Checked {
    let (i, json) = (message.index, message.json);
    only(json, &["role", "content", "clear_at", "output_config"], || format!("messages.{i}"))?;
    require!(
        message.is_directive() || call.model.has(models::SYSTEM),
        "role 'system' is not supported on this model"
    );
    require!(
        !message.blocks.is_empty() || message.effort().is_some(),
        "messages.{i}: system content must contain at least one block"
    );
    if json["clear_at"].is_set() {
        require!(call.beta(betas::CLEAR_AT), "messages.{i}.clear_at: {EXTRA}");
        require!(
            matches!(json["clear_at"].text(), "next_user_message" | "never"),
            "messages.{i}.clear_at: Input should be 'next_user_message' or 'never'"
        );
    }
    let scoped = message.is_turn_scoped();
    require!(
        !scoped || !json["output_config"].is_set(),
        "messages.{i}: output_config is not permitted on {SCOPED} {CLEAR_AT}"
    );
    for block in &message.blocks {
        if block.kind == "text" {
            require!(
                !block.text.trim().is_empty(),
                "messages.{i}: system text blocks must contain non-whitespace text"
            );
        } else {
            require!(
                block.is_tool_change(),
                "messages.{i}: role 'system' supports text, tool_addition, and tool_removal blocks \
                 only"
            );
            require!(!scoped, "messages.{i}: {SCOPED} supports text blocks only {CLEAR_AT}");
        }
        require!(
            !scoped || !block.json["cache_control"].is_set(),
            "messages.{i}.content.{}: cache_control is not permitted on {SCOPED} {CLEAR_AT}",
            block.index
        );
    }
    Ok(())
}

fn effort(call: &Call, message: &Message) -> Checked {
    let (i, config) = (message.index, &message.json["output_config"]);
    require!(
        !config.is_set() || call.beta(betas::MESSAGE_EFFORT),
        "messages.{i}.output_config: {EXTRA}"
    );
    only(config, &["effort"], || format!("messages.{i}.output_config"))?;
    let Some(new) = message.effort() else { return Ok(()) };
    require!(
        call.model.has(models::MESSAGE_EFFORT),
        "output_config.effort requires a model that supports per-turn effort; this model does not"
    );
    parameters::effort(call, new)?;
    let old = call.effort().unwrap_or(new);
    require!(
        new == old || call.thinks() || !call.model.has(models::PREFIX_CHECK),
        "messages.{i}: output_config.effort '{new}' differs from the '{old}' in effect before it; \
         effort cannot change when thinking is disabled on this model. Use effort '{old}', or \
         enable thinking."
    );
    Ok(())
}
