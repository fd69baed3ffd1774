//! The part of JSON Schema that strict tools and structured output may use.

use std::collections::HashMap;

use super::draft;
use crate::json::{Json, Value};
use crate::rejection::{Checked, Rejection, require};

const UNSUPPORTED: &[&str] = &[
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "maxItems",
    "uniqueItems",
    "contains",
    "prefixItems",
    "patternProperties",
    "oneOf",
    "not",
];
const FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];
const MAX_DEPTH: usize = 100;

/// What counts against the limits that all strict schemas of a request share.
#[derive(Default)]
pub(super) struct Limits {
    pub(super) strict_tools: usize,
    optional: usize,
    unions: usize,
    /// Whether the model takes 256 tools, any number of parameters, and only standard keywords.
    is_newer: bool,
}

impl Limits {
    pub(super) fn new(is_newer: bool) -> Self {
        Self { is_newer, ..Self::default() }
    }

    pub(super) fn admit(&mut self, root: &Json, path: &str) -> Checked {
        let mut walk = Walk { limits: self, root, path, finished: HashMap::new() };
        walk.node(root, 0)
    }

    pub(super) fn check(&self) -> Checked {
        let Self { strict_tools, optional, unions, is_newer } = *self;
        let most = if is_newer { 256 } else { 20 };
        require!(
            strict_tools <= most,
            "Too many strict tools ({strict_tools}). The maximum number of strict tools supported \
             is {most}. Try reducing the number of tools marked as strict."
        );
        require!(
            optional <= 24 || is_newer,
            "Schemas contains too many optional parameters ({optional}), which would make grammar \
             compilation inefficient. Reduce the number of optional parameters in your tool \
             schemas (limit: 24)."
        );
        require!(
            unions <= 16 || is_newer,
            "Schemas contains too many parameters with union types ({unions} parameters with type \
             arrays or anyOf). This causes exponential compilation cost. Reduce the number of \
             nullable or union-typed parameters (limit: 16 parameters with unions)."
        );
        Ok(())
    }
}

struct Walk<'a> {
    limits: &'a mut Limits,
    root: &'a Json<'a>,
    path: &'a str,
    /// The definitions entered so far, and whether each has been left again.
    finished: HashMap<&'a str, bool>,
}

impl<'a> Walk<'a> {
    fn node(&mut self, node: &'a Json<'a>, depth: usize) -> Checked {
        require!(depth < MAX_DEPTH, "Schema is too complex for compilation.");
        keywords(node, self.path)?;
        for (key, value) in node.fields().iter().filter(|_| self.limits.is_newer) {
            require!(
                draft::is_keyword(key, value),
                "{}: property '{key}' is not supported",
                self.path
            );
        }
        if let Some(target) = node["$ref"].as_str() {
            self.reference(target, depth)?;
        }
        let required = node["required"].items();
        for (name, property) in node["properties"].fields() {
            self.limits.optional += usize::from(!required.iter().any(|key| key.text() == name));
            self.limits.unions +=
                usize::from(property["anyOf"].is_set() || property["type"].is_list());
            self.node(property, depth + 1)?;
        }
        let items = Some(&node["items"]).filter(|items| items.is_set());
        let mut members = node["anyOf"].items().iter().chain(node["allOf"].items()).chain(items);
        members.try_for_each(|member| self.node(member, depth + 1))
    }

    fn reference(&mut self, target: &'a str, depth: usize) -> Checked {
        let path = self.path;
        let name = target.rsplit('/').next().unwrap_or(target);
        if let Some(finished) = self.finished.get(target) {
            require!(
                *finished,
                "{path}: Invalid schema: Circular reference detected in schema definitions: {name} \
                 -> {name}. Self-referencing or mutually-referencing definitions are not supported."
            );
            return Ok(());
        }
        let pointer = target.strip_prefix('#');
        let found = pointer.map(|keys| keys.split('/').skip(1).fold(self.root, |at, key| &at[key]));
        let found = found.filter(|found| found.is_set()).ok_or_else(|| {
            Rejection::invalid(format!(
                "{path}: Invalid schema: '{target}' is not a local definition"
            ))
        })?;
        self.finished.insert(target, false);
        self.node(found, depth + 1)?;
        self.finished.insert(target, true);
        Ok(())
    }
}

/// The rules for a single node.
fn keywords(node: &Json, path: &str) -> Checked {
    let has = |key: &str| node[key].is_present();
    let mut types = node["type"].items().iter().map(Json::text);
    let kind = types.find(|kind| *kind != "null").unwrap_or(node.kind());
    let unsupported = UNSUPPORTED.iter().copied().find(|key| has(key)).or_else(|| {
        let misfits = [
            ("properties", node["properties"].fields().iter().any(|(_, p)| !p.is_object())),
            ("minItems", node["minItems"].count() > Some(1)),
            ("anyOf", has("anyOf") && (has("type") || has("properties"))),
            (
                "format",
                kind == "string" && has("format") && !FORMATS.contains(&node["format"].text()),
            ),
            ("pattern", !is_simple(node["pattern"].text())),
            ("enum", node["enum"].items().iter().any(|item| item.is_list() || item.is_object())),
            ("allOf", is_nested(node["allOf"].items())),
        ];
        misfits.into_iter().find_map(|(key, misfit)| misfit.then_some(key))
    });
    if let Some(key) = unsupported {
        let message = format!("{path}: For '{kind}' type, property '{key}' is not supported");
        return Err(Rejection::invalid(message));
    }
    require!(
        kind != "object" || matches!(node["additionalProperties"].value, Value::Bool(false)),
        "{path}: For 'object' type, 'additionalProperties' must be explicitly set to false"
    );
    require!(
        ["type", "anyOf", "allOf", "$ref", "enum", "const"].into_iter().any(has),
        "{path}: Invalid schema: Schema type is missing"
    );
    Ok(())
}

/// No lookaround, word boundary or backreference.
fn is_simple(pattern: &str) -> bool {
    let pattern = pattern.replace(r"\\", "").replace(r"\(", "");
    !["(?=", "(?!", "(?<=", "(?<!", r"\b", r"\1", r"\2"].iter().any(|part| pattern.contains(part))
}

fn is_nested(members: &[Json]) -> bool {
    let combines = |member: &Json| ["$ref", "anyOf", "allOf"].iter().any(|k| member[k].is_set());
    members.len() > 1 && members.iter().any(combines)
}
