//! Reading the parts of a schema, and following its references.

use serde_json::{Map, Value};

pub(super) type Object = Map<String, Value>;

/// How far references and nesting are followed.
pub(super) const MAX_DEPTH: usize = 64;
/// How many subschemas may be visited while references are written out.
pub(super) const MAX_NODES: usize = 10_000;

/// What a `$ref` points at within `document`.
pub(super) fn resolve<'a>(document: &'a Value, reference: &str) -> Result<&'a Value, String> {
    let Some(pointer) = reference.strip_prefix('#') else {
        return Err(format!("the schema refers to `{reference}`, which is outside it"));
    };
    document
        .pointer(&percent_decoded(pointer))
        .ok_or_else(|| format!("the schema refers to `{reference}`, which it does not define"))
}

/// A reference is a URI fragment, so a type name that is not ASCII arrives escaped.
fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let escape = piece.split_at_checked(2);
        match escape.and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The members of the array under `key`, or none.
pub(super) fn members<'a>(node: &'a Object, key: &str) -> &'a [Value] {
    node.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Whether `type` names `name`, alone or among others.
pub(super) fn has_type(node: &Object, name: &str) -> bool {
    node.get("type").is_some_and(|kind| kind == name)
        || members(node, "type").iter().any(|kind| kind == name)
}
