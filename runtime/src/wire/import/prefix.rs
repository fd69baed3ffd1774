//! The `system`, the `tools` and the effort of a body.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::fault::{Checked, is_identifier, list, object, only, require, text};
use crate::agent::check::is_word;
use crate::agent::plan::Plan;
use crate::api::is_blank;
use crate::json::{self, Object, Writer};
use crate::model::Level;
use crate::transcript::{Prefix, PrefixTool};

const MAX_TOOL_NAME: usize = 128;
/// Those of a tool that is not one of Anthropic's.
const TOOL_MEMBERS: &[&str] = &[
    "type",
    "name",
    "description",
    "input_schema",
    "input_examples",
    "strict",
    "cache_control",
    "defer_loading",
    "eager_input_streaming",
    "allowed_callers",
];

pub(super) fn read(plan: &Plan, body: &Object<'_>) -> Checked<Prefix> {
    let blocks = system(body)?;
    let (system, blocks) = match &blocks[..] {
        [only] if only.trim() == &*plan.system => (Arc::clone(&plan.system), None),
        [only] => (Arc::clone(only), None),
        _ => (blocks.join("\n\n").into(), Some(blocks)),
    };
    let (mut tools, mut names) = (Vec::new(), HashSet::new());
    for (index, json) in list(body, "tools", "tools")?.into_iter().enumerate() {
        let path = format!("tools.{index}");
        let tool = self::tool(plan, json, &path)?;
        require(
            names.insert(tool.name.clone()),
            format!("{path}.name"),
            "another tool has that name",
        )?;
        tools.push(tool);
    }
    // An SDK takes them beside the members of the body, and a cloud inside it.
    let mut betas = Vec::new();
    for key in ["betas", "anthropic_beta"] {
        for (index, json) in list(body, key, key)?.into_iter().enumerate() {
            let name = json::between_quotes(json).filter(|name| is_word(name));
            betas.push(
                name.ok_or_else(|| format!("{key}.{index}: it is not the name of a beta"))?
                    .to_owned(),
            );
        }
    }
    let effort = effort(&body.object("output_config"), "output_config")?;
    Ok(Prefix { system, blocks, context: Vec::new(), tools, effort, betas })
}

/// Its texts that are not blank.
fn system(body: &Object<'_>) -> Checked<Vec<Arc<str>>> {
    let mut texts = Vec::from_iter(body.string("system"));
    if texts.is_empty() {
        for (index, json) in list(body, "system", "system")?.into_iter().enumerate() {
            let path = format!("system.{index}");
            let block = object(json, &path)?;
            require(block.kind() == "text", format!("{path}.type"), "it must be `text`")?;
            texts.push(text(&block, "text", &path)?);
        }
    }
    Ok(texts.into_iter().filter(|text| !is_blank(text)).map(Arc::from).collect())
}

pub(super) fn effort(config: &Object<'_>, path: &str) -> Checked<Option<Level>> {
    let level = |json| json::between_quotes(json).and_then(Level::parse);
    let level =
        |json| level(json).ok_or_else(|| format!("{path}.effort: it is not a level of effort"));
    config.raw("effort").map(level).transpose()
}

/// A definition that the agent has too is spelt as the agent does, so that it does not count as changed.
pub(super) fn tool(plan: &Plan, json: &str, path: &str) -> Checked<PrefixTool> {
    let tool = object(json, path)?;
    require(tool.kind() != "mcp_toolset", path, "the server-side MCP connector is not supported")?;
    let name = text(&tool, "name", path)?;
    let why = format!("a name has 1 to {MAX_TOOL_NAME} letters, digits, `_` and `-`");
    require(is_identifier(&name) && name.len() <= MAX_TOOL_NAME, format!("{path}.name"), why)?;
    let is_own = matches!(tool.kind(), "" | "custom");
    let has_schema = !is_own || tool.object("input_schema").kind() == "object";
    require(
        has_schema,
        format!("{path}.input_schema"),
        "it must be a schema of the type `object`",
    )?;

    if is_own {
        only(&tool, TOOL_MEMBERS, path)?;
    }

    let start = if is_own { Writer::default() } else { Writer::typed(tool.kind()) };
    let members = tool.members().filter(|(key, json)| {
        !matches!(*key, "type" | "cache_control" | "defer_loading") && *json != "null"
    });
    let definition = members.fold(start, |writer, (key, json)| writer.raw(key, json)).finish();
    let value = |json: &str| serde_json::from_str::<Value>(json).ok();
    let declared =
        plan.tools.iter().find(|it| it.name == name && value(&it.definition) == value(&definition));
    let definition = declared.map_or_else(|| definition.into(), |it| Arc::clone(&it.definition));
    Ok(PrefixTool { name, definition, deferred: tool.flag("defer_loading") })
}
