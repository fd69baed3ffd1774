//! The schema of a typed answer, and the way back from the model's text to the type.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::node::{has_type, members};
use super::{Fitted, clean, generator, strict};

/// How to ask for a typed answer, and how to read it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AnswerFormat {
    pub fitted: Fitted,
    schema: Value,
    /// Whether the answer is the field `value` of an object, because it is not an object itself.
    pub wrapped: bool,
    pub name: String,
}

/// The format that asks for a `T`.
pub(crate) fn output_schema<T: JsonSchema>() -> Result<AnswerFormat, String> {
    let name = T::schema_name().into_owned();
    match fitted::<T>() {
        Ok(schema) => Ok(AnswerFormat::new(name, schema)),
        Err(why) => Err(format!("`{name}` cannot be a typed answer: {why}")),
    }
}

impl AnswerFormat {
    fn new(name: String, mut schema: Value) -> Self {
        let wrapped = schema["type"] != "object";
        if wrapped {
            schema = json!({
                "type": "object",
                "properties": { "value": schema },
                "required": ["value"],
                "additionalProperties": false,
            });
        }
        Self { fitted: strict::count(&schema), schema, wrapped, name }
    }

    /// Rebuilds one from its parts. `json` is the schema as it is sent.
    pub fn restore(name: String, json: &str, wrapped: bool) -> serde_json::Result<Self> {
        let schema = serde_json::from_str(json)?;
        let fitted = Fitted { json: json.to_owned(), ..strict::count(&schema) };
        Ok(Self { fitted, schema, wrapped, name })
    }

    /// Reads the text of an answer.
    pub fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T, String> {
        #[derive(Deserialize)]
        struct Wrapped<T> {
            value: T,
        }

        let decode = |text: &str| match self.wrapped {
            true => serde_json::from_str::<Wrapped<T>>(text).map(|wrapped| wrapped.value),
            false => serde_json::from_str(text),
        };
        decode(text)
            .or_else(|error| {
                recased(text, &self.schema).and_then(|text| decode(&text).ok()).ok_or(error)
            })
            .map_err(|error| format!("the answer is not a valid `{}`: {error}", self.name))
    }
}

/// `text` with its enum values in the capitals that `T` has.
pub(crate) fn recased_for<T: JsonSchema>(text: &str) -> Option<String> {
    recased(text, &fitted::<T>().ok()?)
}

fn fitted<T: JsonSchema>() -> Result<Value, String> {
    let mut schema = generator().into_root_schema_for::<T>().to_value();
    // A struct without fields would otherwise look like a map.
    if let Some(root) = schema.as_object_mut()
        && root.get("type").is_some_and(|kind| kind == "object")
        && !root.contains_key("additionalProperties")
    {
        root.entry("properties").or_insert_with(|| json!({}));
    }
    strict::fit(&clean::clean(schema)?)
}

/// Even under a strict schema, some models write `"High"` where it says `"high"`.
fn recased(text: &str, schema: &Value) -> Option<String> {
    let mut value = serde_json::from_str(text).ok()?;
    recase(&mut value, vec![schema]);
    Some(value.to_string())
}

/// `forms` are the schemas that `value` may follow.
fn recase(value: &mut Value, mut forms: Vec<&Value>) {
    let mut nodes = Vec::new();
    while let Some(form) = forms.pop() {
        if let Some(node) = form.as_object() {
            forms.extend(members(node, "anyOf"));
            nodes.push(node);
        }
    }
    match value {
        Value::String(text) => {
            let allowed =
                nodes.iter().flat_map(|node| members(node, "enum").iter().chain(node.get("const")));
            let allowed: Vec<&str> = allowed.filter_map(Value::as_str).collect();
            let is_free_text = nodes.iter().any(|node| has_type(node, "string"));
            if !is_free_text && !allowed.contains(&text.as_str()) {
                let lower = text.to_lowercase();
                if let Some(meant) = allowed.iter().find(|name| name.to_lowercase() == lower) {
                    (*meant).clone_into(text);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                recase(item, nodes.iter().filter_map(|node| node.get("items")).collect());
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                recase(
                    field,
                    nodes.iter().filter_map(|node| node.get("properties")?.get(name)).collect(),
                );
            }
        }
        _ => {}
    }
}
