//! Reads `model(first, allow(others…))`.

use proc_macro2::Ident;
use syn::parse::ParseStream;
use syn::{Error, Expr, Result, Type, token};

use super::values::{constant, lower_case_name, name_for};
use crate::agent::ast::Choice;
use crate::errors::Errors;
use crate::syntax::{Words, non_empty, string};

pub fn choices(key: &Ident, input: ParseStream, errors: &mut Errors) -> Result<Vec<Choice>> {
    const FORM: &str = "write the starting model first, as in \
                        `model(\"claude-opus-5-5\", allow(\"claude-sonnet-5-5\" as quick))`";

    let (mut choices, mut has_first) = (Vec::new(), false);
    let mut options = Words::new("option", &["allow"]);
    non_empty(key, input, errors, |input, errors| {
        if input.peek(syn::Ident) && input.peek2(token::Paren) && (has_first || is_allow(input)) {
            let allow = options.read(input, errors)?;
            if !std::mem::replace(&mut has_first, true) {
                errors.at(&allow, FORM);
            }
            choices.extend(non_empty(&allow, input, errors, |input, _| choice(key, input))?);
        } else if std::mem::replace(&mut has_first, true) {
            return Err(input.error("there is one starting model; put the others in `allow(…)`"));
        } else {
            choices.push(choice(key, input)?);
        }
        Ok(())
    })?;
    Ok(choices)
}

/// Any other word with parentheses may be a `const fn` that gives the first model.
fn is_allow(input: ParseStream) -> bool {
    input.cursor().ident().is_some_and(|(word, _)| word == "allow")
}

fn choice(key: &Ident, input: ParseStream) -> Result<Choice> {
    let (model, name) = match input.parse()? {
        Expr::Cast(cast) => {
            let name = match &*cast.ty {
                Type::Path(ty) => ty.path.get_ident().cloned(),
                _ => None,
            };
            let name =
                name.ok_or_else(|| Error::new_spanned(&cast.ty, "`as` takes an identifier"))?;
            (*cast.expr, Some(name))
        }
        model => (model, None),
    };
    let model = constant(key, model)?;
    let from_id = |id: &syn::LitStr| {
        let name = id.value().trim_start_matches("claude-").replace(['-', '.'], "_");
        name_for(&name, id.span())
    };
    let name = name.or_else(|| string(&model).map_or_else(|| lower_case_name(&model), from_id));
    let unnamed = "this model needs a name for its field in `MODELS`: add `as name`";
    Ok(Choice { name: name.ok_or_else(|| Error::new_spanned(&model, unnamed))?, model })
}
