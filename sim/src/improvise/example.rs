//! A small value that fits a JSON schema. Patterns are not followed.

use crate::json::{Json, Value, quote};

/// Recursive and very wide schemas are cut off with `null` at these limits.
const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 10_000;
/// The most that `minItems` or `minLength` can ask for.
const MAX_LENGTH: u64 = 1000;

/// The value as JSON.
pub(super) fn of(schema: &Json) -> String {
    if schema.is_object() {
        Maker { root: schema, left: MAX_VALUES }.value(schema, 0)
    } else {
        "{}".into()
    }
}

struct Maker<'a> {
    root: &'a Json<'a>,
    left: usize,
}

impl<'a> Maker<'a> {
    fn value(&mut self, schema: &'a Json<'a>, depth: usize) -> String {
        if depth > MAX_DEPTH || self.left == 0 {
            return "null".into();
        }
        self.left -= 1;
        let listed = ["enum", "examples"].into_iter().filter_map(|key| schema[key].items().first());
        let mut given = [&schema["const"], &schema["default"]].into_iter().chain(listed);
        if let Some(given) = given.find(|given| given.is_set()) {
            return given.raw.into();
        }
        if let Some(inner) = self.stands_for(schema) {
            return self.value(inner, depth + 1);
        }
        let kinds = schema["type"].items().iter().chain([&schema["type"]]).map(Json::text);
        match kinds.into_iter().find(|kind| *kind != "null").unwrap_or("null") {
            "null" => "null".into(),
            "boolean" => "true".into(),
            kind @ ("integer" | "number") => number(schema, kind == "integer").to_string(),
            "array" => self.array(schema, depth),
            "object" => self.object(schema, depth),
            _ if depth == 0 || schema["properties"].is_set() => self.object(schema, depth),
            _ => quote(&string(schema)),
        }
    }

    /// The target of a reference, or one branch of a choice.
    fn stands_for(&self, schema: &'a Json<'a>) -> Option<&'a Json<'a>> {
        if let Some(pointer) = schema["$ref"].as_str() {
            let keys = pointer.split('/').skip(1);
            return Some(keys.fold(self.root, |at, key| {
                &at[key.replace("~1", "/").replace("~0", "~").as_str()]
            }));
        }
        let branches = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| schema[key].items());
        // `null` is what ends a recursive type.
        let simplest = branches.min_by_key(|it| (it["$ref"].is_set(), it.kind() == "null"));
        simplest.filter(|_| !schema["properties"].is_set())
    }

    fn object(&mut self, schema: &'a Json<'a>, depth: usize) -> String {
        let mut fields = Vec::new();
        for name in schema["required"].items().iter().filter_map(Json::as_str) {
            if self.left > 0 {
                let value = self.value(&schema["properties"][name], depth + 1);
                fields.push(format!("{}:{value}", quote(name)));
            }
        }
        format!("{{{}}}", fields.join(","))
    }

    fn array(&mut self, schema: &'a Json<'a>, depth: usize) -> String {
        let (fixed, rest) = (schema["prefixItems"].items(), &schema["items"]);
        // An empty list also ends a recursive type.
        let usual = u64::from(!rest["$ref"].is_set() || depth < 2).max(fixed.len() as u64);
        let mut items = Vec::new();
        let schemas = fixed.iter().chain(std::iter::repeat(rest));
        for item in schemas.take(length(usual, &schema["minItems"], &schema["maxItems"])) {
            if self.left > 0 {
                items.push(self.value(item, depth + 1));
            }
        }
        format!("[{}]", items.join(","))
    }
}

/// 1, or the allowed number that is nearest to it.
fn number(schema: &Json, is_whole: bool) -> f64 {
    let bound = |key| match schema[key].value {
        Value::Number(bound) if bound.is_finite() => Some(bound),
        _ => None,
    };
    let (above, below) = (bound("exclusiveMinimum"), bound("exclusiveMaximum"));
    let span = above.or(bound("minimum")).zip(below.or(bound("maximum")));
    let step = span.filter(|_| !is_whole).map_or(1.0, |(low, high)| high / 2.0 - low / 2.0);
    let low = bound("minimum").or(above.map(|above| above + step)).unwrap_or(f64::MIN);
    let high = bound("maximum").or(below.map(|below| below - step)).unwrap_or(f64::MAX);
    if is_whole { low.ceil().max(1.0).min(high.floor()) } else { low.max(1.0).min(high) }
}

fn string(schema: &Json) -> String {
    let formatted = match schema["format"].text() {
        "date-time" => "2026-01-01T00:00:00Z",
        "date" => "2026-01-01",
        "time" => "00:00:00Z",
        "duration" => "PT1S",
        "email" => "someone@example.invalid",
        "hostname" => "example.invalid",
        "uri" | "url" => "https://example.invalid/",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => {
            let length = length(7, &schema["minLength"], &schema["maxLength"]);
            return "example".chars().cycle().take(length).collect();
        }
    };
    formatted.into()
}

fn length(usual: u64, min: &Json, max: &Json) -> usize {
    let length = usual.max(min.count().unwrap_or(0)).min(max.count().unwrap_or(u64::MAX));
    length.min(MAX_LENGTH) as usize
}
