//! Gives a tool's schema the root that the API demands: a plain object.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use super::canonical;
use super::node::{MAX_DEPTH, MAX_NODES, Object, has_type, members, resolve};

const COMBINATORS: [&str; 4] = ["$ref", "allOf", "anyOf", "oneOf"];

/// Folds combinators at the root into one object that accepts whatever any of them accepts.
pub(super) fn plain_object(schema: Value) -> Result<Value, String> {
    let shape = Folder { document: &schema, visited: 0 }.fold(&schema, 0)?;
    if let Some(key) = shape.properties.keys().find(|key| !is_property_key(key)) {
        return Err(format!(
            "the parameter name `{key}` is not 1 to 64 ASCII letters, digits, `_`, `.` or `-`"
        ));
    }
    let properties =
        shape.properties.into_iter().map(|(key, forms)| (key.to_owned(), either(forms)));
    let properties = Value::Object(properties.collect());
    let mut seen = HashSet::new();
    let required: Vec<_> = shape.required.into_iter().filter(|key| seen.insert(*key)).collect();

    let mut root = schema.as_object().cloned().unwrap_or_default();
    if COMBINATORS.iter().any(|key| root.contains_key(*key)) {
        root.retain(|key, _| !COMBINATORS.contains(&key.as_str()));
    }
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties);
    root.remove("required");
    if !required.is_empty() {
        root.insert("required".into(), required.into());
    }
    Ok(root.into())
}

/// Folding an enum into one object would lose what each variant is for, and which fields it takes.
/// So that is said in the description of its tag.
pub(crate) fn explain_variants(mut schema: Value) -> Value {
    let variants = schema.get_mut("oneOf").and_then(Value::as_array_mut);
    for variant in variants.into_iter().flatten() {
        let properties = variant["properties"].as_object().into_iter().flatten();
        let (tags, fields): (Vec<_>, Vec<_>) =
            properties.partition(|it| it.1.get("const").is_some());
        let [(tag, _)] = tags[..] else { continue };
        let required = variant["required"].as_array().map_or(&[][..], Vec::as_slice);
        let mut fields: Vec<String> = (fields.iter())
            .map(|(name, _)| match required.iter().any(|it| it == *name) {
                true => format!("`{name}`"),
                false => format!("`{name}` (optional)"),
            })
            .collect();
        fields.sort();
        let takes = if fields.is_empty() { "nothing else".into() } else { fields.join(", ") };
        let purpose = variant["description"].as_str().unwrap_or_default();
        let (tag, description) = (tag.clone(), format!("{purpose} Takes {takes}."));
        variant["properties"][tag]["description"] = description.trim().into();
    }
    schema
}

fn is_property_key(key: &str) -> bool {
    (1..=64).contains(&key.len())
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// One schema for a property that has different forms in different branches.
fn either(mut forms: Vec<&Value>) -> Value {
    let mut seen = HashSet::new();
    forms.retain(|form| seen.insert(canonical::to_string(form)));
    match forms.as_slice() {
        [only] => (*only).clone(),
        _ => json!({ "anyOf": forms }),
    }
}

#[derive(Default)]
struct Shape<'a> {
    properties: BTreeMap<&'a str, Vec<&'a Value>>,
    required: Vec<&'a str>,
}

impl<'a> Shape<'a> {
    fn of(node: &'a Object) -> Self {
        let properties = node.get("properties").and_then(Value::as_object).into_iter().flatten();
        Self {
            properties: properties.map(|(key, form)| (key.as_str(), vec![form])).collect(),
            required: members(node, "required").iter().filter_map(Value::as_str).collect(),
        }
    }

    fn and(mut self, other: Self) -> Self {
        for (key, forms) in other.properties {
            self.properties.entry(key).or_default().extend(forms);
        }
        self.required.extend(other.required);
        self
    }

    fn or(mut self, mut other: Self) -> Self {
        let also: HashSet<_> = other.required.drain(..).collect();
        self.required.retain(|key| also.contains(key));
        self.and(other)
    }
}

struct Folder<'a> {
    document: &'a Value,
    visited: usize,
}

impl<'a> Folder<'a> {
    fn fold(&mut self, schema: &'a Value, depth: usize) -> Result<Shape<'a>, String> {
        self.visited += 1;
        if depth > MAX_DEPTH || self.visited > MAX_NODES {
            return Err("the root of the schema refers to itself, or has too many branches".into());
        }
        let node = match schema {
            Value::Bool(true) => return Ok(Shape::default()),
            Value::Object(node) if !node.contains_key("type") || has_type(node, "object") => node,
            _ => {
                return Err(
                    "a tool's input must be an object, and the schema allows other values".into()
                );
            }
        };
        let mut shape = Shape::of(node);
        if let Some(reference) = node.get("$ref").and_then(Value::as_str) {
            shape = shape.and(self.fold(resolve(self.document, reference)?, depth + 1)?);
        }
        for part in members(node, "allOf") {
            shape = shape.and(self.fold(part, depth + 1)?);
        }
        for choice in ["anyOf", "oneOf"] {
            let branches = members(node, choice).iter().filter(|branch| branch["type"] != "null");
            let branches: Result<Vec<_>, _> =
                branches.map(|branch| self.fold(branch, depth + 1)).collect();
            shape = shape.and(branches?.into_iter().reduce(Shape::or).unwrap_or_default());
        }
        Ok(shape)
    }
}
