//! Reads the keys that keep a long conversation within the context window.

use proc_macro2::Ident;
use syn::parse::ParseStream;
use syn::{Expr, Result, token};

use super::values::text;
use crate::agent::ast::{ClearToolUses, Compact, Keyed};
use crate::errors::Errors;
use crate::syntax::{Words, at_end, bare, list, names, non_empty, value};

pub fn compact(key: &Ident, input: ParseStream, errors: &mut Errors) -> Result<Option<Compact>> {
    const OPTIONS: &[&str] =
        &["threshold", "signed", "client", "at", "keep", "instructions", "background"];

    let (mut form, mut at, mut keep, mut instructions, mut background) = Default::default();
    let mut options = Words::new("option", OPTIONS);
    list(key, input, errors, |input, errors| {
        let option = options.read(input, errors)?;
        match option.to_string().as_str() {
            "at" => at = Some(value(&option, input)?),
            "keep" => keep = Some(Keyed { value: value(&option, input)?, key: option }),
            "instructions" => instructions = Some(text(&option, input)?),
            "background" => background = Some(bare(&option, input).map(|()| option)?),
            _ => match &form {
                Some(first) if *first != option => {
                    errors.at(
                        &option,
                        format!("compaction has one form: keep `{first}` or `{option}`"),
                    );
                }
                _ => form = Some(bare(&option, input).map(|()| option)?),
            },
        }
        Ok(())
    })?;
    let Some(form): Option<Ident> = form else {
        if !errors.lost_input() {
            errors.at(key, "`compact` needs its form: `threshold`, `signed` or `client`");
        }
        return Ok(None);
    };
    let compact = Compact { form, at, keep, instructions, background };
    if compact.form == "threshold" {
        if let Some(keep) = &compact.keep {
            let message = "turns kept behind a `threshold` summary lose their thinking; \
                           remove `keep`, or use `signed`";
            errors.at(&keep.key, message);
        }
        if let Some(background) = &compact.background {
            let message = "the server writes a `threshold` summary within the turn; \
                           remove `background`, or use `signed` or `client`";
            errors.at(background, message);
        }
    }
    Ok(Some(compact))
}

pub fn clear_tool_uses(
    key: &Ident,
    input: ParseStream,
    errors: &mut Errors,
) -> Result<ClearToolUses> {
    let mut clear = ClearToolUses::default();
    if at_end(input) {
        return Ok(clear);
    }
    let mut options =
        Words::new("option", &["at", "after", "keep", "at_least", "exclude", "inputs"]);
    list(key, input, errors, |input, errors| {
        let option = options.read(input, errors)?;
        match option.to_string().as_str() {
            "at" => clear.at = Some(value(&option, input)?),
            "after" => clear.after = Some(Keyed { value: value(&option, input)?, key: option }),
            "keep" => clear.keep = Some(value(&option, input)?),
            "at_least" => clear.at_least = Some(value(&option, input)?),
            "exclude" => clear.exclude = non_empty(&option, input, errors, names)?,
            _ if input.peek(token::Paren) => {
                clear.inputs = Some(non_empty(&option, input, errors, names)?)
            }
            _ => clear.inputs = Some(bare(&option, input).map(|()| Vec::new())?),
        }
        Ok(())
    })?;
    if let (Some(_), Some(after)) = (&clear.at, &clear.after) {
        errors
            .at(&after.key, "clearing has one trigger: keep `at` (tokens) or `after` (tool uses)");
    }
    Ok(clear)
}

/// The number of turns to keep, or `None` for all.
pub fn clear_thinking(
    key: &Ident,
    input: ParseStream,
    errors: &mut Errors,
) -> Result<Option<Expr>> {
    let mut options = Words::new("option", &["keep"]);
    let mut kept =
        non_empty(key, input, errors, |input, errors| value(&options.read(input, errors)?, input))?;
    Ok(kept.pop().filter(|keep| !matches!(keep, Expr::Path(word) if word.path.is_ident("all"))))
}
