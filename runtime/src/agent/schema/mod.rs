//! Schemas in the forms that the API takes.

mod canonical;
mod clean;
mod output;
mod root;
mod strict;

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

pub(crate) use output::{Output, decode_recased, output_schema};

type Object = Map<String, Value>;

pub(crate) const MAX_STRICT_TOOLS: usize = 20;
const MAX_OPTIONAL: usize = 24;
const MAX_UNIONS: usize = 16;

/// How far references and nesting are followed.
const MAX_DEPTH: usize = 64;
/// How many subschemas may be visited while references are written out.
const MAX_NODES: usize = 10_000;

/// A schema that is ready to send.
#[derive(Clone, Debug)]
pub(crate) struct Fitted {
    /// One line, with its keys in an order that no cargo feature changes.
    pub json: String,
    /// Properties that may be left out. Counted in strict schemas only.
    pub optional: usize,
    /// Properties with a choice of types. Counted in strict schemas only.
    pub unions: usize,
}

/// Turns the schema of a tool's input, ours or a remote one, into an `input_schema`.
pub(crate) fn input_schema(schema: Value, strict: bool) -> Result<Fitted, String> {
    let schema = clean::clean(root::plain_object(schema)?)?;
    if strict {
        Ok(strict::count(&strict::fit(&schema)?))
    } else {
        Ok(Fitted { json: canonical::to_string(&schema), optional: 0, unions: 0 })
    }
}

/// Checks the limits that hold for all strict schemas of one request together.
pub(crate) fn within_limits(
    strict_tools: &[&Fitted],
    output: Option<&Fitted>,
) -> Result<(), String> {
    let all = || strict_tools.iter().copied().chain(output);
    let optional = all().map(|fitted| fitted.optional).sum();
    let unions = all().map(|fitted| fitted.unions).sum();
    for (count, limit, what) in [
        (strict_tools.len(), MAX_STRICT_TOOLS, "strict tools"),
        (optional, MAX_OPTIONAL, "optional fields in its strict schemas"),
        (
            unions,
            MAX_UNIONS,
            "fields with a choice of types, such as `Option`, in its strict schemas",
        ),
    ] {
        if count > limit {
            return Err(format!(
                "the request would have {count} {what}, and the API takes {limit}; \
                 simplify the types, or remove `strict` from a tool"
            ));
        }
    }
    Ok(())
}

/// The generator for all schemas of Rust types. It names its draft, as the default may change.
pub(crate) fn generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12().into_generator()
}

/// What a `$ref` points at within `document`.
fn resolve<'a>(document: &'a Value, reference: &str) -> Result<&'a Value, String> {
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
fn members<'a>(node: &'a Object, key: &str) -> &'a [Value] {
    node.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Whether `type` names `name`, alone or among others.
fn has_type(node: &Object, name: &str) -> bool {
    node.get("type").is_some_and(|kind| kind == name)
        || members(node, "type").iter().any(|kind| kind == name)
}
