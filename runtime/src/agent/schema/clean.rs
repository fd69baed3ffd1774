//! Keeps to standard JSON Schema, since some models reject anything else.

use serde_json::Value;

use super::node::resolve;

/// Keywords whose value is a schema or a list of schemas.
const SCHEMAS: &[&str] = &[
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Keywords whose value maps names to schemas.
const NAMED_SCHEMAS: &[&str] =
    &["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];

/// Keywords whose value is plain data.
const DATA: &[&str] = &[
    "$anchor",
    "const",
    "contentEncoding",
    "contentMediaType",
    "default",
    "dependentRequired",
    "deprecated",
    "description",
    "enum",
    "examples",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "readOnly",
    "required",
    "title",
    "type",
    "uniqueItems",
    "writeOnly",
];

/// The formats that a strict schema can enforce.
pub(super) const STRICT_FORMATS: &[&str] =
    &["date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uri", "uuid"];

const OTHER_FORMATS: &[&str] = &[
    "idn-email",
    "idn-hostname",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "uri-reference",
    "uri-template",
];

/// Drops the root's title, `$schema`, and keywords and formats (`uint32`) outside the standard.
pub(super) fn clean(mut schema: Value) -> Result<Value, String> {
    if let Some(root) = schema.as_object_mut() {
        root.remove("title");
    }
    let mut references = Vec::new();
    visit(&mut schema, &mut references);
    references.sort();
    // One that names an anchor is not a path, and is left to the API.
    for reference in references.iter().filter(|to| to.starts_with("#/") || !to.starts_with('#')) {
        resolve(&schema, reference)?;
    }
    Ok(schema)
}

fn visit(schema: &mut Value, references: &mut Vec<String>) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|schema| visit(schema, references)),
        Value::Object(node) => node.retain(|key, value| match (key.as_str(), value) {
            ("$ref", Value::String(reference)) => {
                references.push(reference.clone());
                true
            }
            ("format", Value::String(format)) => {
                STRICT_FORMATS.iter().chain(OTHER_FORMATS).any(|known| known == format)
            }
            (key, Value::Object(named)) if NAMED_SCHEMAS.contains(&key) => {
                named.values_mut().for_each(|schema| visit(schema, references));
                true
            }
            (key, value) if SCHEMAS.contains(&key) => {
                visit(value, references);
                true
            }
            (key, _) => DATA.contains(&key),
        }),
        _ => {}
    }
}
