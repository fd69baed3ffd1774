//! A tool's parameters: their schema, and their values in one call.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::schema;
use crate::json;

/// In place of a name, for a parameter that is the whole input.
pub const WHOLE: &str = "";

/// A type that the model can fill in.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a parameter of a tool",
    label = "needs `serde::Deserialize` and `schemars::JsonSchema`",
    note = "derive both; or, if the model should not choose this value, keep it in a field of `self`"
)]
pub trait ToolParameter: Sized {
    /// Its schema.
    fn schema(generator: &mut SchemaGenerator) -> Schema;

    /// Reads one JSON value.
    fn decode(text: &str) -> serde_json::Result<Self>;

    /// What `decode` reads in place of a value that does not fit as it stands.
    fn mended(text: &str) -> Option<String>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> ToolParameter for T {
    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }

    fn decode(text: &str) -> serde_json::Result<Self> {
        let recased = || serde_json::from_str(&schema::recased_for::<T>(text)?).ok();
        serde_json::from_str(text).or_else(|error| recased().ok_or(error))
    }

    fn mended(text: &str) -> Option<String> {
        serde_json::from_str::<T>(text).err().and_then(|_| schema::recased_for::<T>(text))
    }
}

/// One parameter, with the way to read it.
pub struct Parameter<T> {
    spec: Spec,
    decode: fn(&str) -> serde_json::Result<T>,
}

/// One parameter, without its type.
#[derive(Clone, Debug)]
pub struct Spec {
    /// [`WHOLE`] for the one with `#[input]`.
    name: &'static str,
    docs: Vec<&'static str>,
    schema: fn(&mut SchemaGenerator) -> Schema,
    /// A parameter that can be null may be left out.
    is_optional: fn() -> bool,
    /// Reads a value, only to see whether it can.
    check: fn(&str) -> serde_json::Result<()>,
    mended: fn(&str) -> Option<String>,
}

/// The parameter `name` of type `T`.
#[must_use]
pub fn parameter<T: ToolParameter>(name: &'static str, docs: &[&'static str]) -> Parameter<T> {
    let spec = Spec {
        name,
        docs: docs.to_vec(),
        schema: T::schema,
        is_optional: || T::decode("null").is_ok(),
        check: |text| T::decode(text).map(drop),
        mended: T::mended,
    };
    Parameter { spec, decode: T::decode }
}

impl<T> Parameter<T> {
    /// What the schema says about it.
    #[must_use]
    pub fn spec(&self) -> Spec {
        self.spec.clone()
    }
}

/// The schema of an object that holds `parameters`.
pub(crate) fn schema(parameters: &[Spec]) -> Value {
    let settings = schema::generator().settings().clone();
    let mut generator =
        settings.with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = match whole(parameters) {
        Some(input) => schema::explain_variants((input.schema)(&mut generator).to_value()),
        None => object(parameters, &mut generator),
    };
    let recursive = generator.take_definitions(true);
    if let (Some(root), false) = (schema.as_object_mut(), recursive.is_empty()) {
        root.insert("$defs".into(), recursive.into());
    }
    schema
}

fn whole(parameters: &[Spec]) -> Option<&Spec> {
    parameters.first().filter(|parameter| parameter.name == WHOLE)
}

fn object(parameters: &[Spec], generator: &mut SchemaGenerator) -> Value {
    let mut properties = Map::new();
    for parameter in parameters {
        let mut form = (parameter.schema)(generator);
        let of_type = form.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{}\n\n{of_type}", from_docs(&parameter.docs));
        if !description.trim().is_empty() {
            form.insert("description".into(), description.trim().into());
        }
        properties.insert(parameter.name.into(), form.to_value());
    }
    let required = parameters.iter().filter(|parameter| !(parameter.is_optional)());
    json!({
        "type": "object",
        "properties": properties,
        "required": required.map(|parameter| parameter.name).collect::<Vec<_>>(),
        "additionalProperties": false,
    })
}

/// The text of a doc comment without its indentation, the same for any line ending.
pub(crate) fn from_docs(docs: &[&str]) -> String {
    let lines = docs.iter().flat_map(|doc| doc.trim_start_matches('\u{feff}').split('\n'));
    let lines: Vec<&str> = lines.map(str::trim_end).collect();
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.iter().filter(|line| !line.is_empty()).map(indent).min().unwrap_or(0);
    let lines: Vec<&str> =
        lines.iter().map(|line| line.get(margin..).unwrap_or_default()).collect();
    lines.join("\n").trim().to_owned()
}

/// The input of one call. Its errors are written for the model, which can try again.
pub struct Arguments<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Arguments<'a> {
    pub(crate) fn parse(input: &'a str, parameters: &[Spec]) -> Result<Self, String> {
        let values: BTreeMap<String, &RawValue> = serde_json::from_str(input)
            .map_err(|error| format!("The input is not a JSON object: {}.", reason(&error)))?;
        let names: Vec<&str> = parameters.iter().map(|parameter| parameter.name).collect();
        match (values.keys().find(|key| !names.contains(&key.as_str())), names.is_empty()) {
            _ if whole(parameters).is_some() => Ok(Self(values)),
            (None, _) => Ok(Self(values)),
            (Some(key), true) => {
                Err(format!("There is no parameter `{key}`. This tool takes none."))
            }
            (Some(key), false) => Err(format!(
                "There is no parameter `{key}`. This tool takes `{}`.",
                names.join("`, `")
            )),
        }
    }

    /// The value of one parameter.
    pub fn get<T>(&self, parameter: Parameter<T>) -> Result<T, String> {
        self.read(parameter.spec.name, parameter.decode)
    }

    /// What a tool with these `parameters` would object to in `input`, without running it.
    pub(crate) fn check(input: &'a str, parameters: &[Spec]) -> Result<(), String> {
        let arguments = Self::parse(input, parameters)?;
        parameters.iter().try_for_each(|parameter| arguments.read(parameter.name, parameter.check))
    }

    fn read<T>(&self, name: &str, decode: fn(&str) -> serde_json::Result<T>) -> Result<T, String> {
        match self.0.get(name) {
            _ if name == WHOLE => decode(&self.json(|_, _| None))
                .map_err(|error| format!("The input is not valid: {}.", reason(&error))),
            Some(value) => decode(value.get()).map_err(|error| {
                format!("The parameter `{name}` is not valid: {}.", reason(&error))
            }),
            None => decode("null").map_err(|_| format!("The parameter `{name}` is missing.")),
        }
    }

    /// As an object, in which `mended` may give a member another value.
    fn json(&self, mended: impl Fn(&str, &str) -> Option<String>) -> String {
        let members = self.0.iter().map(|(name, value)| {
            let mended = mended(name, value.get());
            format!("{}:{}", json::quote(name), mended.as_deref().unwrap_or(value.get()))
        });
        json::list("{", members, "}")
    }
}

/// `input` as a tool with these `parameters` understands it: of a repeated key only the last, and
/// with each value mended.
pub(crate) fn as_understood(input: &str, parameters: &[Spec]) -> serde_json::Result<String> {
    let arguments = Arguments(serde_json::from_str(input)?);
    let Some(whole) = whole(parameters) else {
        let named = |name: &str| parameters.iter().find(|parameter| parameter.name == name);
        return Ok(arguments.json(|name, value| (named(name)?.mended)(value)));
    };
    let input = arguments.json(|_, _| None);
    Ok((whole.mended)(&input).unwrap_or(input))
}

/// An error without its line and column, which mean nothing to the model.
fn reason(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    text.strip_suffix(&place).unwrap_or(&text).to_owned()
}
