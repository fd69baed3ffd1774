//! Tool definitions, whether declared up front or added by a system message.

use std::collections::{HashMap, HashSet};

use super::fields::{is_identifier, only};
use super::schema::Limits;
use super::{draft, predefined};
use crate::betas;
use crate::call::Call;
use crate::conversation::Tool;
use crate::json::Json;
use crate::models;
use crate::rejection::{Checked, EXTRA, Rejection, require};

const PLAIN_FIELDS: &[&str] = &["type", "name", "description", "input_schema", "cache_control"];
const FIELDS: &[&str] = &[
    "type",
    "name",
    "description",
    "input_schema",
    "cache_control",
    "strict",
    "defer_loading",
    "input_examples",
    "eager_input_streaming",
    "allowed_callers",
];

pub(super) fn check(call: &Call) -> Checked {
    let conversation = call.conversation;
    let limits = Limits::new(call.model.has(models::GENERATION_5_6));
    let mut known = Known { call, types: HashMap::new(), seen: HashSet::new(), limits };
    for (index, tool) in conversation.tools.iter().enumerate() {
        require!(!known.types.contains_key(tool.name), "tools: Tool names must be unique.");
        known.define(tool, &format!("tools.{index}"))?;
    }
    let mut any_added = false;
    // Whether a definition ahead of a threshold summary still holds is not documented, so it does.
    for message in &conversation.messages {
        for block in &message.blocks {
            let path = || format!("messages.{}.content.{}", message.index, block.index);
            if block.is_tool_change() {
                any_added |= block.kind == "tool_addition";
                known.change(block.json, &path())?;
            } else if block.kind == "compaction" {
                for change in block.json["tool_changes"].items() {
                    any_added |= change.kind() == "tool_addition";
                    require!(
                        call.beta(betas::INLINE_TOOLS),
                        "{}.compaction.tool_changes: {EXTRA}",
                        path()
                    );
                    known.change(change, &path())?;
                }
            } else if let Some(name) = block.references().find(|n| !known.types.contains_key(n)) {
                let message = format!("Tool reference '{name}' not found in available tools");
                return Err(Rejection::coded("tool_reference_unresolved", message));
            }
        }
    }
    require!(
        conversation.tools.is_empty()
            || conversation.tools.iter().any(|tool| !tool.deferred)
            || any_added && call.beta(betas::INLINE_TOOLS),
        "At least one tool must have defer_loading=false. All tools cannot be deferred."
    );
    let format = &call.body["output_config"]["format"];
    if format.is_set() {
        require!(
            format.kind() == "json_schema",
            "output_config.format.type: Input should be 'json_schema'"
        );
        known.limits.admit(&format["schema"], "output_config.format.schema")?;
        require!(
            !conversation.media("document").any(|json| json["citations"]["enabled"].is_true()),
            "Citations cannot be enabled when output format is set."
        );
    }
    code_execution(&known.types)?;
    known.limits.check()
}

/// The newer web tools run code themselves, in a sandbox that older versions cannot share.
fn code_execution(types: &HashMap<&str, &str>) -> Checked {
    let dated = types.values().filter_map(|kind| kind.rsplit_once('_'));
    let filters = dated.clone().any(|(tool, date)| tool.starts_with("web_") && date >= "20260209");
    let is_old = dated.clone().any(|(tool, date)| tool == "code_execution" && date < "20260120");
    require!(!(filters && is_old), "tools: this web tool needs `code_execution_20260120` or later");
    Ok(())
}

/// The tools defined so far.
struct Known<'a> {
    call: &'a Call<'a>,
    types: HashMap<&'a str, &'a str>,
    /// The digests of their definitions. Repeating one changes nothing.
    seen: HashSet<u64>,
    limits: Limits,
}

impl<'a> Known<'a> {
    fn define(&mut self, tool: &Tool<'a>, path: &str) -> Checked {
        let (json, name) = (tool.json, tool.name);
        let kind = json["type"].as_str().unwrap_or("custom");
        if self.types.insert(name, kind).is_some_and(|earlier| earlier != kind) {
            let message = format!("{path}: '{name}' already names a tool of another type");
            return Err(Rejection::coded("tool_name_conflict", message));
        }
        require!(
            !tool.deferred || !json["cache_control"].is_set(),
            "Tool '{name}' cannot have both defer_loading=true and cache_control set. Tools with \
             defer_loading cannot use prompt caching."
        );
        predefined::check(self.call, json, path)?;
        if kind != "custom" || !self.seen.insert(tool.digest) {
            return Ok(());
        }
        let path = format!("{path}.custom");
        let plain = self.call.model.has(models::PLAIN);
        only(json, if plain { PLAIN_FIELDS } else { FIELDS }, || path.clone())?;
        require!(
            is_identifier(json["name"].text(), 128, b""),
            "{path}.name: String should match pattern '^[a-zA-Z0-9_-]{{1,128}}$'"
        );
        let lacks_eager =
            self.call.settings.platform.is_bedrock() && self.call.model.has(models::BEFORE_4_7);
        require!(
            !(lacks_eager && json["eager_input_streaming"].is_set()),
            "{path}.eager_input_streaming: {EXTRA}"
        );
        input_schema(&json["input_schema"], &path)?;
        if json["strict"].is_true() {
            self.limits.strict_tools += 1;
            self.limits.admit(&json["input_schema"], &path)?;
        }
        Ok(())
    }

    fn change(&mut self, change: &'a Json<'a>, path: &str) -> Checked {
        let (call, kind, tool) = (self.call, change.kind(), &change["tool"]);
        require!(
            call.model.has(models::SYSTEM),
            "tool_addition/tool_removal requires a model that supports mid-conversation system \
             content; this model does not"
        );
        require!(
            call.any_beta(&[betas::INLINE_TOOLS, betas::TOOL_CHANGES]),
            "{path}: Input tag '{kind}' found using 'type' does not match any of the expected tags"
        );
        match tool.kind() {
            "tool_reference" if !self.types.contains_key(tool["name"].text()) => {
                let name = tool["name"].text();
                let message =
                    format!("{path}: tool_addition/tool_removal references unknown tool '{name}'");
                Err(Rejection::coded("tool_reference_unresolved", message))
            }
            "tool_reference" | "mcp_tool_reference" | "mcp_toolset_reference" => Ok(()),
            "tool_definition" if kind == "tool_addition" && call.beta(betas::INLINE_TOOLS) => {
                let definition = Tool::read(&tool["definition"]);
                require!(
                    !change["cache_control"].is_set()
                        || !definition.deferred && !definition.json["cache_control"].is_set(),
                    "{path}: cache_control goes on the block or in the definition, and on neither \
                     if the tool is deferred"
                );
                self.define(&definition, &format!("{path}.tool.definition"))
            }
            other => Err(Rejection::invalid(format!(
                "{path}.{kind}.tool: Input tag '{other}' found using 'type' does not match any of \
                 the expected tags"
            ))),
        }
    }
}

fn input_schema(schema: &Json, path: &str) -> Checked {
    require!(schema.is_present(), "{path}.input_schema: Field required");
    require!(schema.is_object(), "{path}.input_schema: Input does not match the expected shape.");
    require!(schema["type"].is_present(), "{path}.input_schema.type: Field required");
    require!(schema.kind() == "object", "{path}.input_schema.type: Input should be 'object'");
    require!(
        !["oneOf", "allOf", "anyOf"].into_iter().any(|key| schema[key].is_present()),
        "{path}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level"
    );
    require!(
        schema["properties"].fields().iter().all(|(key, _)| is_identifier(key, 64, b".")),
        "{path}.input_schema.properties: Property keys should match pattern \
         '^[a-zA-Z0-9_.-]{{1,64}}$'"
    );
    require!(
        draft::is_valid(schema),
        "{path}.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12."
    );
    Ok(())
}
