//! The tools that Anthropic defines and the client runs.

use super::background::WAIT;
use super::fields::only;
use crate::call::Call;
use crate::json::Json;
use crate::models;
use crate::rejection::{Checked, require};

const USUAL: &[&str] = &["defer_loading", "strict", "input_examples", "allowed_callers"];

/// Checks `tool` if it is one of them.
pub(super) fn check(call: &Call, tool: &Json, path: &str) -> Checked {
    let kind = tool.kind();
    let (name, usual, own): (_, _, &[&str]) = match kind {
        "bash_20250124" => ("bash", USUAL, &[]),
        "text_editor_20250728" => ("str_replace_based_edit_tool", USUAL, &["max_characters"]),
        "memory_20250818" => ("memory", USUAL, &[]),
        WAIT => ("wait", &[], &["max_wait_seconds"]),
        _ => return Ok(()),
    };
    require!(!call.model.has(models::PLAIN), "{path}.input_schema: Field required");
    require!(tool["name"].text() == name, "{path}.{kind}.name: Input should be '{name}'");
    only(tool, &[&["type", "name", "cache_control"], usual, own].concat(), || {
        format!("{path}.{kind}")
    })?;
    let seconds = &tool["max_wait_seconds"];
    require!(
        !seconds.is_set() || matches!(seconds.count(), Some(1..=86_400)),
        "{path}.{kind}.max_wait_seconds: Input should be from 1 to 86400"
    );
    Ok(())
}
