//! Whether a schema is valid under draft 2020-12 of JSON Schema, which allows unknown keywords.

use std::collections::HashSet;

use crate::json::{Json, Value};

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

pub(super) fn is_valid(schema: &Json) -> bool {
    matches!(schema.value, Value::Bool(_))
        || schema.is_object()
            && schema.fields().iter().all(|(key, value)| fits(key, value).unwrap_or(true))
}

pub(super) fn is_keyword(key: &str, value: &Json) -> bool {
    fits(key, value).is_some()
}

/// `None` for a keyword that the draft does not know.
fn fits(key: &str, value: &Json) -> Option<bool> {
    let each = |fits: fn(&Json) -> bool| {
        value.is_object() && value.fields().iter().all(|(_, member)| fits(member))
    };
    Some(match key {
        "additionalProperties"
        | "contains"
        | "contentSchema"
        | "else"
        | "if"
        | "items"
        | "not"
        | "propertyNames"
        | "then"
        | "unevaluatedItems"
        | "unevaluatedProperties" => is_valid(value),
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
            !value.items().is_empty() && value.items().iter().all(is_valid)
        }
        "$defs" | "definitions" | "dependentSchemas" | "patternProperties" | "properties" => {
            each(is_valid)
        }
        "dependentRequired" => each(are_names),
        "dependencies" => each(|member| is_valid(member) || are_names(member)),
        "required" => are_names(value),
        "type" if value.is_list() => {
            let is_type = |name: &Json| TYPES.contains(&name.text());
            are_names(value) && !value.items().is_empty() && value.items().iter().all(is_type)
        }
        "type" => TYPES.contains(&value.text()),
        "enum" | "examples" => value.is_list(),
        "exclusiveMaximum" | "exclusiveMinimum" | "maximum" | "minimum" => {
            matches!(value.value, Value::Number(_))
        }
        "multipleOf" => matches!(value.value, Value::Number(step) if step > 0.0),
        "maxContains" | "maxItems" | "maxLength" | "maxProperties" | "minContains" | "minItems"
        | "minLength" | "minProperties" => {
            matches!(value.value, Value::Number(count) if count >= 0.0 && count.fract() == 0.0)
        }
        "deprecated" | "readOnly" | "uniqueItems" | "writeOnly" => {
            matches!(value.value, Value::Bool(_))
        }
        "$anchor" | "$comment" | "$dynamicAnchor" | "$dynamicRef" | "$id" | "$ref" | "$schema"
        | "contentEncoding" | "contentMediaType" | "description" | "format" | "pattern"
        | "title" => value.as_str().is_some(),
        "const" | "default" => true,
        _ => return None,
    })
}

/// A list of strings, none of them twice.
fn are_names(list: &Json) -> bool {
    let mut seen = HashSet::new();
    list.is_list()
        && list.items().iter().all(|name| name.as_str().is_some_and(|it| seen.insert(it)))
}
