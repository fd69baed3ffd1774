//! Values that several keys take.

use proc_macro2::{Ident, Literal, Span, TokenTree};
use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{BinOp, Error, Expr, Result, Token};

use crate::syntax::{plain, value};

/// Reads `= text`.
pub fn text(key: &Ident, input: ParseStream) -> Result<Expr> {
    constant(key, value(key, input)?)
}

/// Explains the usual ways in which a value is not constant. The compiler finds all others.
pub fn constant(key: &Ident, expr: Expr) -> Result<Expr> {
    if (key == "model" || key == "fallback") && is_hyphenated(&expr) {
        let id = expr.to_token_stream().to_string().replace(char::is_whitespace, "");
        return Err(Error::new_spanned(expr, format!("write the id in quotes: `{id:?}`")));
    }
    if !is_made_at_run_time(&expr) {
        return Ok(expr);
    }
    let advice = match key.to_string().as_str() {
        "system" => {
            "use a literal, `include_str!`, `concat!` or a `const`, and give what is known only at \
             run time a slot, as in `context(handbook = &self.handbook)`"
        }
        "instruct" | "remind" => {
            "use a literal, `include_str!`, `concat!` or a `const`, and append what is known only \
             at run time with `session.instruct(Instruction::trusted(text))`"
        }
        "model" => {
            "use an id in quotes or a `const` of type `Model`; to choose at run time, list them as \
             in `model(\"claude-opus-5-5\", allow(\"claude-sonnet-5-5\"))` and call `set_model`"
        }
        "fallback" => "use an id in quotes, or a `const` of type `Model`",
        _ => "use a literal, `include_str!`, `concat!` or a `const`",
    };
    Err(Error::new_spanned(expr, format!("`{key}` is fixed at compile time; {advice}")))
}

/// Rust reads `claude-opus-5` as a subtraction, which no `Model` is.
fn is_hyphenated(expr: &Expr) -> bool {
    match expr {
        Expr::Group(group) => is_hyphenated(&group.expr),
        Expr::Binary(binary) => matches!(binary.op, BinOp::Sub(_)),
        _ => false,
    }
}

fn is_made_at_run_time(expr: &Expr) -> bool {
    const ALLOCATING: &[&str] = &["clone", "into", "leak", "replace", "to_owned", "to_string"];

    match expr {
        Expr::Macro(call) => {
            call.mac.path.segments.last().is_some_and(|last| last.ident == "format")
        }
        Expr::Path(path) => path.qself.is_none() && path.path.get_ident().is_some_and(is_variable),
        Expr::MethodCall(call) => {
            ALLOCATING.iter().any(|name| call.method == name) || is_made_at_run_time(&call.receiver)
        }
        Expr::Field(field) => is_made_at_run_time(&field.base),
        Expr::Group(group) => is_made_at_run_time(&group.expr),
        Expr::Reference(reference) => is_made_at_run_time(&reference.expr),
        Expr::Await(_) | Expr::Try(_) => true,
        _ => false,
    }
}

/// Constants are in capitals.
fn is_variable(name: &Ident) -> bool {
    name.to_string().starts_with(|first: char| first.is_lowercase())
}

/// Reads `self.a.0.b` or `self.a.*`, and returns what follows `self`.
pub fn members(input: ParseStream) -> Result<Vec<TokenTree>> {
    if input.parse::<Option<Token![self]>>()?.is_none() {
        return Err(input.error("expected a field of the agent, as in `self.server`"));
    }
    let mut tokens = Vec::new();
    while let Some(dot) = input.parse::<Option<Token![.]>>()? {
        tokens.extend(dot.into_token_stream());
        if input.peek(syn::Ident) {
            tokens.push(input.parse::<Ident>()?.into());
        } else if !input.peek(Token![*]) {
            let missing = |_| Error::new(dot.span, "expected a field or a method after the dot");
            let index = input.parse::<Literal>().map_err(missing)?;
            // In `self.0.*`, Rust takes the dot for a part of the number.
            let Some(number) = index.to_string().strip_suffix('.').and_then(|it| it.parse().ok())
            else {
                tokens.push(index.into());
                continue;
            };
            let mut number = Literal::usize_unsuffixed(number);
            number.set_span(index.span());
            tokens.push(number.into());
            tokens.extend(dot.into_token_stream());
        }
    }
    Ok(tokens)
}

/// `WEB_SEARCH` in `ServerTool::WEB_SEARCH.max_uses(3)`, in lower case.
pub fn lower_case_name(value: &Expr) -> Option<Ident> {
    match value {
        Expr::Group(group) => lower_case_name(&group.expr),
        Expr::MethodCall(call) => lower_case_name(&call.receiver),
        Expr::Path(path) => {
            let constant = &path.path.segments.last()?.ident;
            name_for(&plain(constant).to_lowercase(), constant.span())
        }
        _ => None,
    }
}

/// `word` as the name of a field, if it can be one.
pub fn name_for(word: &str, span: Span) -> Option<Ident> {
    let is_word = word.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && word.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if !is_word || ["_", "crate", "self", "Self", "super"].contains(&word) {
        return None;
    }
    let mut name: Ident =
        syn::parse_str(word).or_else(|_| syn::parse_str(&format!("r#{word}"))).ok()?;
    name.set_span(span);
    Some(name)
}
