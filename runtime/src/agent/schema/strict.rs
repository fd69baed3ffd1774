//! Fits a schema to the subset that strict tools and typed answers take.
//!
//! References are written out, `allOf` is merged, and whatever stands beside a choice moves into
//! its branches. A constraint that the API cannot enforce moves into the description.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::canonical;
use super::clean::STRICT_FORMATS;
use super::fitted::Fitted;
use super::node::{MAX_DEPTH, MAX_NODES, Object, has_type, members, resolve};

/// Keywords that say nothing to the model once a schema is fitted.
const SILENT: &[&str] = &["$anchor", "$defs", "definitions", "title", "unevaluatedProperties"];

pub(super) fn fit(document: &Value) -> Result<Value, String> {
    let mut fitter = Fitter { document, open: vec!["#"], visited: 0 };
    fitter.fit(Merged::default(), &[document], "", 0).map(Value::Object)
}

/// Writes a fitted schema, and counts what the API limits.
pub(super) fn count(schema: &Value) -> Fitted {
    let mut fitted = Fitted { json: canonical::to_string(schema), optional: 0, unions: 0 };
    let mut rest = vec![schema];
    while let Some(schema) = rest.pop() {
        let Some(node) = schema.as_object() else { continue };
        if let Some(properties) = node.get("properties").and_then(Value::as_object) {
            let is_union = |form: &&Value| form["anyOf"].is_array() || form["type"].is_array();
            fitted.optional += properties.len().saturating_sub(members(node, "required").len());
            fitted.unions += properties.values().filter(is_union).count();
            rest.extend(properties.values());
        }
        rest.extend(node.get("items").into_iter().chain(members(node, "anyOf")));
    }
    fitted
}

/// Several schemas that all apply to one value.
#[derive(Clone, Default)]
struct Merged<'a> {
    /// Where two schemas have the same keyword, the outer one counts.
    keywords: BTreeMap<&'a str, &'a Value>,
    /// Each property's schemas, with the references that were open where they stand.
    properties: BTreeMap<&'a str, (Vec<&'a Value>, Vec<&'a str>)>,
    required: Vec<&'a str>,
    choices: Vec<&'a [Value]>,
}

struct Fitter<'a> {
    document: &'a Value,
    /// The references that are being written out. Meeting one again is recursion.
    open: Vec<&'a str>,
    visited: usize,
}

impl<'a> Fitter<'a> {
    fn fit(
        &mut self,
        mut merged: Merged<'a>,
        parts: &[&'a Value],
        path: &str,
        depth: usize,
    ) -> Result<Object, String> {
        let outer = self.open.len();
        for part in parts {
            self.merge(&mut merged, part, path, depth)?;
        }
        let description = merged.keywords.remove("description").and_then(Value::as_str);
        let default = merged.keywords.remove("default").filter(|default| !default.is_null());
        let mut node = match merged.choices.pop() {
            Some(branches) => self.choice(&merged, branches, path, depth)?,
            None => self.plain(merged, path, depth)?,
        };
        if let Some(default) = default {
            describe_first(&mut node, &format!("Default: {}", canonical::to_string(default)));
        }
        describe_first(&mut node, description.unwrap_or_default());
        self.open.truncate(outer);
        Ok(node)
    }

    fn merge(
        &mut self,
        merged: &mut Merged<'a>,
        schema: &'a Value,
        path: &str,
        depth: usize,
    ) -> Result<(), String> {
        self.visited += 1;
        if depth > MAX_DEPTH || self.visited > MAX_NODES {
            return Err(format!(
                "the schema is too large to be strict: over {MAX_NODES} parts or {MAX_DEPTH} levels"
            ));
        }
        let Some(node) = schema.as_object() else { return Ok(()) };
        for (key, value) in node {
            match key.as_str() {
                "$ref" | "allOf" | "anyOf" | "oneOf" | "required" => {}
                "properties" => {
                    for (name, form) in value.as_object().into_iter().flatten() {
                        let slot = merged.properties.entry(name);
                        slot.or_insert_with(|| (Vec::new(), self.open.clone())).0.push(form);
                    }
                    merged.keywords.insert("properties", value);
                }
                key if SILENT.contains(&key) => {}
                key => _ = merged.keywords.entry(key).or_insert(value),
            }
        }
        merged.required.extend(members(node, "required").iter().filter_map(Value::as_str));
        let choices = ["anyOf", "oneOf"].map(|key| members(node, key));
        merged.choices.extend(choices.into_iter().filter(|branches| !branches.is_empty()));
        if let Some(reference) = node.get("$ref").and_then(Value::as_str) {
            if self.open.contains(&reference) {
                let name = reference.rsplit_once('/').map(|(_, name)| format!(" `{name}`"));
                let problem = format!("has the recursive type{}", name.unwrap_or_default());
                return Err(refusal(path, &problem, "use a flat list whose items refer to ids"));
            }
            self.open.push(reference);
            self.merge(merged, resolve(self.document, reference)?, path, depth + 1)?;
        }
        members(node, "allOf").iter().try_for_each(|part| self.merge(merged, part, path, depth + 1))
    }

    fn choice(
        &mut self,
        shared: &Merged<'a>,
        branches: &'a [Value],
        path: &str,
        depth: usize,
    ) -> Result<Object, String> {
        let branches =
            branches.iter().map(|branch| self.fit(shared.clone(), &[branch], path, depth + 1));
        let mut branches = branches.collect::<Result<Vec<_>, _>>()?;
        if branches.len() == 1 {
            return Ok(branches.pop().unwrap_or_default());
        }
        Ok(as_enum(&branches)
            .unwrap_or_else(|| Object::from_iter([("anyOf".into(), branches.into())])))
    }

    fn plain(
        &mut self,
        mut merged: Merged<'a>,
        path: &str,
        depth: usize,
    ) -> Result<Object, String> {
        let mut node = Object::new();
        for key in ["type", "const", "enum"] {
            node.extend(merged.keywords.remove(key).map(|value| (key.into(), value.clone())));
        }
        if node.is_empty() && merged.keywords.contains_key("properties") {
            node.insert("type".into(), "object".into());
        }
        if node.is_empty() {
            return Err(refusal(path, "can hold any JSON value", "give it a concrete type"));
        }
        let mut values = node.get("const").into_iter().chain(members(&node, "enum"));
        if values.any(|value| value.is_object() || value.is_array()) {
            return Err(refusal(
                path,
                "lists objects or arrays as its values",
                "list strings or numbers",
            ));
        }
        if node.contains_key("const") || node.contains_key("enum") {
            node.remove("type");
        }
        if has_type(&node, "object") {
            self.object(&mut merged, &mut node, path, depth)?;
        }
        if has_type(&node, "array") {
            let items = self.items(&mut merged, path, depth)?;
            node.insert("items".into(), items.into());
        }
        let mut notes = Vec::new();
        for (key, value) in merged.keywords {
            let enforced = match key {
                "format" => STRICT_FORMATS.iter().any(|format| value == format),
                "minItems" => value.as_u64().is_some_and(|least| least <= 1),
                _ => false,
            };
            if enforced {
                node.insert(key.into(), value.clone());
            } else {
                notes.push(format!("{key}: {}", canonical::to_string(value)));
            }
        }
        if !notes.is_empty() {
            describe_first(&mut node, &format!("{{{}}}", notes.join(", ")));
        }
        Ok(node)
    }

    fn object(
        &mut self,
        merged: &mut Merged<'a>,
        node: &mut Object,
        path: &str,
        depth: usize,
    ) -> Result<(), String> {
        let has_fields = merged.keywords.remove("properties").is_some();
        let is_map = match merged.keywords.remove("additionalProperties") {
            Some(Value::Bool(false)) => false,
            Some(Value::Bool(true)) | None => !has_fields,
            Some(_) => true,
        };
        if is_map || merged.keywords.contains_key("patternProperties") {
            return Err(refusal(path, "is a map", "use a list of structs with a key and a value"));
        }
        let mut properties = Object::new();
        for (name, (forms, open)) in std::mem::take(&mut merged.properties) {
            let path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
            let open = std::mem::replace(&mut self.open, open);
            let form = self.fit(Merged::default(), &forms, &path, depth + 1)?;
            self.open = open;
            // Some models skip what is optional, so a field that can be null is asked for.
            if is_nullable(&form) {
                merged.required.push(name);
            }
            properties.insert(name.into(), form.into());
        }
        let mut seen = HashSet::new();
        merged.required.retain(|name| properties.contains_key(*name) && seen.insert(*name));
        node.insert("properties".into(), properties.into());
        node.insert("required".into(), json!(merged.required));
        node.insert("additionalProperties".into(), false.into());
        Ok(())
    }

    fn items(
        &mut self,
        merged: &mut Merged<'a>,
        path: &str,
        depth: usize,
    ) -> Result<Object, String> {
        let forms =
            ["prefixItems", "items"].into_iter().filter_map(|key| merged.keywords.remove(key));
        let forms: Vec<&Value> = forms
            .flat_map(|form| form.as_array().map_or(std::slice::from_ref(form), Vec::as_slice))
            .filter(|form| **form != false)
            .collect();
        if forms.iter().any(|form| Some(form) != forms.first()) {
            return Err(refusal(path, "is a tuple of different types", "use a struct"));
        }
        self.fit(
            Merged::default(),
            forms.get(..1).unwrap_or_default(),
            &format!("{path}[]"),
            depth + 1,
        )
    }
}

fn refusal(path: &str, problem: &str, advice: &str) -> String {
    let place = if path.is_empty() { "the value".to_owned() } else { format!("`{path}`") };
    format!("{place} {problem}, which a strict schema cannot express; {advice}")
}

fn is_nullable(node: &Object) -> bool {
    has_type(node, "null")
        || members(node, "enum").iter().any(Value::is_null)
        || members(node, "anyOf").iter().filter_map(Value::as_object).any(is_nullable)
}

/// A choice between constants as one `enum`, which does not count against the limit on unions.
fn as_enum(branches: &[Object]) -> Option<Object> {
    let (mut values, mut meanings) = (Vec::new(), Vec::new());
    for branch in branches {
        let own = branch.get("const").map_or(members(branch, "enum"), std::slice::from_ref);
        let first = own.first()?;
        if let Some(meaning) = branch.get("description").and_then(Value::as_str) {
            meanings.push(format!("{}: {meaning}", canonical::to_string(first)));
        }
        values.extend_from_slice(own);
    }
    let mut node = Object::from_iter([("enum".into(), values.into())]);
    describe_first(&mut node, &meanings.join("\n"));
    Some(node)
}

/// Puts `text` ahead of the description that `node` has so far.
fn describe_first(node: &mut Object, text: &str) {
    if text.is_empty() {
        return;
    }
    let text = match node.get("description").and_then(Value::as_str) {
        Some(rest) => format!("{text}\n\n{rest}"),
        None => text.to_owned(),
    };
    node.insert("description".into(), text.into());
}
