//! Brings a schema of an older draft, or of a sloppy generator, to draft 2020-12.
//!
//! The API rejects a whole request for one invalid keyword. A keyword that cannot be understood is
//! dropped, which lets more inputs through and leaves the last word to the tool. A schema that is
//! valid already stays as it is, unless it has a keyword that only an older dialect gives meaning.

use std::cell::RefCell;
use std::collections::HashSet;

use serde_json::{Value, json};

use super::node::{Object, resolve};

pub(super) fn modernize(schema: &Value) -> Value {
    let upgrade = Upgrade { document: schema, strays: RefCell::default() };
    let mut new = upgrade.schema(schema);
    let next_stray = || upgrade.strays.borrow_mut().pop();
    while let Some((name, stray)) = next_stray() {
        if new["$defs"].get(&name).is_none() {
            new["$defs"][name] = upgrade.schema(stray);
        }
    }
    new
}

struct Upgrade<'a> {
    document: &'a Value,
    /// What is referred to in a place that is not sent, with its new name under `$defs`.
    strays: RefCell<Vec<(String, &'a Value)>>,
}

impl Upgrade<'_> {
    fn schema(&self, schema: &Value) -> Value {
        match schema {
            Value::Bool(_) => schema.clone(),
            Value::Object(node) => self.node(node).into(),
            Value::String(word) => match word.parse::<bool>() {
                Ok(flag) => flag.into(),
                Err(_) => self.schema(&json!({ "type": word })),
            },
            _ => json!({}),
        }
    }

    fn node(&self, old: &Object) -> Object {
        let keywords =
            old.iter().map(|(key, value)| Some((key.clone(), self.keyword(key, value)?)));
        let mut new: Object = keywords.flatten().collect();
        self.types(old, &mut new);
        self.renamed(old, &mut new);
        required(old, &mut new);
        exclusive_bounds(old, &mut new);
        nullable(old, &mut new);
        new
    }

    /// The valid form of a keyword that has kept its name and meaning.
    fn keyword(&self, key: &str, value: &Value) -> Option<Value> {
        match key {
            "items" if value.is_array() => None,
            "additionalItems"
            | "additionalProperties"
            | "contains"
            | "contentSchema"
            | "else"
            | "if"
            | "items"
            | "not"
            | "propertyNames"
            | "then"
            | "unevaluatedItems"
            | "unevaluatedProperties" => (!value.is_null()).then(|| self.schema(value)),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => self.schemas(one_or_many(value)),
            "$defs" | "definitions" | "dependentSchemas" | "patternProperties" | "properties" => {
                let named = value.as_object()?.iter();
                Some(named.map(|(name, schema)| (name.clone(), self.schema(schema))).collect())
            }
            "dependentRequired" => {
                let named = value.as_object()?.iter();
                Some(named.map(|(name, keys)| (name.clone(), names(one_or_many(keys)))).collect())
            }
            "enum" | "examples" => (!value.is_null()).then(|| one_or_many(value).into()),
            "exclusiveMaximum" | "exclusiveMinimum" | "maximum" | "minimum" => number(value),
            "multipleOf" => number(value).filter(|step| step.as_f64() > Some(0.0)),
            "maxContains" | "maxItems" | "maxLength" | "maxProperties" | "minContains"
            | "minItems" | "minLength" | "minProperties" => {
                number(value).filter(|n| n.as_f64().is_some_and(|n| n >= 0.0 && n.fract() == 0.0))
            }
            "deprecated" | "readOnly" | "uniqueItems" | "writeOnly" => flag(value).map(Value::from),
            "$ref" => Some(self.reference(value.as_str()?).into()),
            "$anchor" | "contentEncoding" | "contentMediaType" | "description" | "format"
            | "pattern" | "title" => value.is_string().then(|| value.clone()),
            "const" | "default" => Some(value.clone()),
            _ => None,
        }
    }

    /// A list of schemas, which may not be empty.
    fn schemas(&self, schemas: &[Value]) -> Option<Value> {
        (!schemas.is_empty()).then(|| schemas.iter().map(|schema| self.schema(schema)).collect())
    }

    /// Draft 3 has `any`, and schemas among the types. OpenAPI has `nullable`.
    fn types(&self, old: &Object, new: &mut Object) {
        let given = old.get("type").map_or(&[][..], one_or_many);
        let is_nullable = old.get("nullable").and_then(flag) == Some(true);
        if given.iter().any(Value::is_object) {
            add_to_all_of(new, json!({ "anyOf": self.schemas(given) }));
        } else if let Some(mut known) = given.iter().map(type_name).collect::<Option<Vec<_>>>() {
            known.extend((is_nullable && !known.is_empty()).then(|| "null".into()));
            match (names(&known), old.get("type")) {
                _ if known.is_empty() => {}
                (Value::Array(mut one), Some(Value::String(_))) if one.len() == 1 => {
                    new.insert("type".into(), one.remove(0));
                }
                (several, _) => _ = new.insert("type".into(), several),
            }
        }
    }

    fn renamed(&self, old: &Object, new: &mut Object) {
        if let Some(Value::Array(tuple)) = old.get("items") {
            new.extend(self.schemas(tuple).map(|tuple| ("prefixItems".into(), tuple)));
            if let Some(rest) = new.remove("additionalItems") {
                new.insert("items".into(), rest);
            }
        }
        for (name, needs) in
            old.get("dependencies").and_then(Value::as_object).into_iter().flatten()
        {
            let (key, value) = match needs {
                Value::Array(_) | Value::String(_) => {
                    ("dependentRequired", names(one_or_many(needs)))
                }
                schema => ("dependentSchemas", self.schema(schema)),
            };
            new.entry(key).or_insert_with(|| json!({}))[name] = value;
        }
        for base in old.get("extends").map_or(&[][..], one_or_many) {
            add_to_all_of(new, self.schema(base));
        }
        if let Some(step) = old.get("divisibleBy").and_then(|it| self.keyword("multipleOf", it)) {
            new.insert("multipleOf".into(), step);
        }
        let id = old.get("$id").or(old.get("id")).and_then(Value::as_str);
        if let Some(anchor) = id.and_then(|id| id.strip_prefix('#')).filter(|it| is_anchor(it)) {
            new.insert("$anchor".into(), anchor.into());
        }
    }

    /// A reference that follows its target into a renamed keyword, or into `$defs`.
    fn reference(&self, reference: &str) -> String {
        let own = self.document["$id"].as_str().unwrap_or_default().trim_end_matches('#');
        let local = reference.strip_prefix(own).filter(|rest| rest.starts_with('#'));
        let reference = local.unwrap_or(reference);
        let Some(path) = reference.strip_prefix("#/") else { return reference.to_owned() };
        if !matches!(path.split('/').next(), Some("$defs" | "definitions" | "properties"))
            && let Ok(stray) = resolve(self.document, reference)
        {
            let last = path.rsplit('/').next().unwrap_or_default();
            let name = last.replace(|c: char| !c.is_ascii_alphanumeric(), "");
            let name = format!("{name}_{:08x}", crc32fast::hash(path.as_bytes()));
            self.strays.borrow_mut().push((name.clone(), stray));
            return format!("#/$defs/{name}");
        }
        let mut at = self.document;
        let steps = path.split('/').map(|step| {
            let is_tuple = at["items"].is_array();
            at = at.pointer(&format!("/{step}")).unwrap_or(&Value::Null);
            match step {
                "items" if is_tuple => "prefixItems",
                "additionalItems" if is_tuple => "items",
                step => step,
            }
        });
        format!("#/{}", steps.collect::<Vec<_>>().join("/"))
    }
}

/// Draft 3 says on each property whether it is required.
fn required(old: &Object, new: &mut Object) {
    let listed = old.get("required").filter(|it| it.is_array() || flag(it).is_none());
    let mut keys = listed.map_or(&[][..], one_or_many).to_vec();
    let properties = old.get("properties").and_then(Value::as_object).into_iter().flatten();
    let flagged = properties.filter(|(_, property)| flag(&property["required"]) == Some(true));
    let mut flagged: Vec<&String> = flagged.map(|(key, _)| key).collect();
    // The order of a map depends on the features of `serde_json`.
    flagged.sort();
    keys.extend(flagged.into_iter().map(|key| Value::from(key.as_str())));
    if !keys.is_empty() || listed.is_some_and(Value::is_array) {
        new.insert("required".into(), names(&keys));
    }
}

/// In draft 4 these are flags on the bounds beside them.
fn exclusive_bounds(old: &Object, new: &mut Object) {
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if old.get(exclusive).and_then(flag) == Some(true)
            && let Some(bound) = new.remove(bound)
        {
            new.insert(exclusive.into(), bound);
        }
    }
}

/// OpenAPI's `nullable` also gets `null` past the keywords beside `type`.
fn nullable(old: &Object, new: &mut Object) {
    if old.get("nullable").and_then(flag) == Some(true) {
        let keys = ["$ref", "allOf", "anyOf", "const", "enum", "oneOf"];
        let narrowing: Object = keys.iter().filter_map(|key| new.remove_entry(*key)).collect();
        if !narrowing.is_empty() {
            new.insert("anyOf".into(), json!([narrowing, { "type": "null" }]));
        }
    }
}

fn add_to_all_of(node: &mut Object, schema: Value) {
    if let Value::Array(all) = node.entry("allOf").or_insert_with(|| json!([])) {
        all.push(schema);
    }
}

/// `None` for a type that says nothing, or nothing that is known.
fn type_name(given: &Value) -> Option<Value> {
    let name = if given.is_null() { "null".into() } else { given.as_str()?.to_lowercase() };
    let standard = match name.as_str() {
        "array" | "list" => "array",
        "boolean" | "bool" => "boolean",
        "integer" | "int" | "long" => "integer",
        "null" | "none" => "null",
        "number" | "double" | "float" => "number",
        "object" | "dict" | "map" => "object",
        "string" | "str" | "text" => "string",
        _ => return None,
    };
    Some(standard.into())
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(many) => many,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// The strings among `values`, each once.
fn names(values: &[Value]) -> Value {
    let mut seen = HashSet::new();
    values.iter().filter_map(Value::as_str).filter(|name| seen.insert(*name)).collect()
}

fn number(value: &Value) -> Option<Value> {
    let read = value.as_str().map_or(Some(value.clone()), |it| serde_json::from_str(it).ok());
    read.filter(Value::is_number)
}

fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.parse().ok())
}

fn is_anchor(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}
