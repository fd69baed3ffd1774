//! One spelling for each schema, whichever features of `serde_json` are on.

use std::collections::HashMap;

use serde_json::Value;

use super::node::members;

/// Writes `schema` on one line with sorted keys.
///
/// Properties follow the order of `required`, which for a Rust type is the order of its fields:
/// a model writes them in the order that it reads them.
pub(super) fn to_string(schema: &Value) -> String {
    let mut out = String::new();
    write(schema, &[], &mut out);
    out
}

fn write(value: &Value, first: &[Value], out: &mut String) {
    match value {
        Value::Object(object) => {
            let rank: HashMap<&str, usize> =
                first.iter().filter_map(Value::as_str).zip(0..).collect();
            let mut entries: Vec<_> = object.iter().collect();
            entries.sort_by_key(|&(key, _)| (*rank.get(key.as_str()).unwrap_or(&usize::MAX), key));
            out.push('{');
            for (index, (key, value)) in entries.into_iter().enumerate() {
                if index > 0 {
                    out.push(',');
                }
                out.push_str(&Value::from(key.as_str()).to_string());
                out.push(':');
                write(
                    value,
                    if key == "properties" { members(object, "required") } else { &[] },
                    out,
                );
            }
            out.push('}');
        }
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(',');
                }
                write(item, &[], out);
            }
            out.push(']');
        }
        // `arbitrary_precision` would keep the spelling that the number came with.
        Value::Number(number) if !number.is_i64() && !number.is_u64() => {
            let plain = number.as_f64().map_or_else(|| value.clone(), Value::from);
            out.push_str(&plain.to_string());
        }
        _ => out.push_str(&value.to_string()),
    }
}
