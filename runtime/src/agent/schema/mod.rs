//! Schemas in the forms that the API takes.

mod canonical;
mod clean;
mod dialect;
mod fitted;
mod generate;
mod node;
mod output;
mod root;
mod strict;

pub(crate) use fitted::{Fitted, within_limits};
pub(crate) use generate::generator;
pub(crate) use output::{AnswerFormat, output_schema, recased_for};
pub(crate) use root::explain_variants;
use serde_json::Value;

use crate::json;

/// Reads the schema of a tool that somebody else wrote.
pub(crate) fn foreign(text: &str) -> Result<Value, String> {
    let text = json::mend(text.trim_start_matches('\u{feff}'));
    match serde_json::from_str(&text) {
        Ok(schema @ Value::Object(_)) => Ok(dialect::modernize(&schema)),
        Ok(other) => Ok(other),
        Err(error) => Err(format!("its schema is not JSON: {error}")),
    }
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
