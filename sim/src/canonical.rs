//! What the API takes to be the same block or tool definition, however it is spelt.

use super::json::{Json, hash, mix};

/// The digest of a block or a tool definition.
pub(crate) fn canonical(json: &Json) -> u64 {
    if let Some(text) = json.as_str() {
        return hash(text.trim());
    }
    let kind = json.kind();
    let mut all = 0_u64;
    for (key, value) in json.fields() {
        let digest = match (kind, &**key) {
            _ if !value.is_set() => continue,
            (_, "cache_control") | ("text" | "custom", "type") => continue,
            (_, "defer_loading") if !value.is_true() => continue,
            ("text", "text") => {
                all = all.wrapping_add(canonical(value));
                continue;
            }
            ("tool_result" | "search_result", "content") => match value.as_str() {
                Some(_) => mix(0, canonical(value)),
                None => value.items().iter().fold(0, |all, item| mix(all, canonical(item))),
            },
            ("url", "url") => hash(value.text().split('?').next().unwrap_or("")),
            (_, "tool" | "definition" | "source") if value.is_object() => canonical(value),
            _ => value.digest(),
        };
        all = all.wrapping_add(mix(hash(key), digest));
    }
    all
}
