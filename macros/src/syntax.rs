//! The pieces that every key is written with. A mistake costs one entry of a list, never the list.

use std::collections::HashSet;

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, ExprLit, Lit, LitStr, Path, Result, Token, token};

use crate::errors::{Errors, advice, nearest};

/// Reads the comma-separated entries of a macro's input.
pub fn entries(
    tokens: TokenStream,
    errors: &mut Errors,
    entry: impl FnMut(ParseStream, &mut Errors) -> Result<()>,
) {
    let parser = |input: ParseStream| {
        each(input, errors, entry);
        Ok(())
    };
    if let Err(error) = parser.parse2(tokens) {
        errors.unreadable(error);
    }
}

/// Reads the entries in the parentheses behind `key`.
pub fn list(
    key: &Ident,
    input: ParseStream,
    errors: &mut Errors,
    entry: impl FnMut(ParseStream, &mut Errors) -> Result<()>,
) -> Result<()> {
    if !input.peek(token::Paren) {
        return Err(Error::new(key.span(), format!("`{key}` takes a list: write `{key}(…)`")));
    }
    let content;
    syn::parenthesized!(content in input);
    each(&content, errors, entry);
    Ok(())
}

/// Reads a list whose entries all have one form.
pub fn list_of<T>(
    key: &Ident,
    input: ParseStream,
    errors: &mut Errors,
    mut item: impl FnMut(ParseStream, &mut Errors) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    list(key, input, errors, |input, errors| item(input, errors).map(|item| items.push(item)))?;
    Ok(items)
}

/// Reads a list that means nothing without an entry.
pub fn non_empty<T>(
    key: &Ident,
    input: ParseStream,
    errors: &mut Errors,
    item: impl FnMut(ParseStream, &mut Errors) -> Result<T>,
) -> Result<Vec<T>> {
    let group = input.cursor().group(proc_macro2::Delimiter::Parenthesis);
    if group.is_some_and(|(inside, ..)| inside.eof()) {
        return Err(Error::new(
            key.span(),
            format!("`{key}()` is empty; fill it in, or remove it"),
        ));
    }
    list_of(key, input, errors, item)
}

/// Reads the name of a listed tool.
pub fn names(input: ParseStream, _: &mut Errors) -> Result<Ident> {
    if !input.peek(syn::Ident) || input.peek2(Token![::]) || input.peek2(token::Paren) {
        return Err(input.error("name the tool as `TOOLS` does: no `self.`, path, quotes or flags"));
    }
    input.parse()
}

fn each(
    input: ParseStream,
    errors: &mut Errors,
    mut entry: impl FnMut(ParseStream, &mut Errors) -> Result<()>,
) {
    while !input.is_empty() {
        let attempt = input.fork();
        let outcome = entry(&attempt, errors).and_then(|()| {
            input.advance_to(&attempt);
            if at_end(input) { Ok(()) } else { Err(input.error("expected `,`")) }
        });
        if let Err(error) = outcome {
            errors.unreadable(error);
        }
        // Skips the comma, and whatever could not be read ahead of it.
        while input.parse::<TokenTree>().is_ok_and(|token| !is_comma(&token)) {}
    }
}

fn is_comma(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',')
}

/// Whether the current entry has no more tokens.
pub fn at_end(input: ParseStream) -> bool {
    input.is_empty() || input.peek(Token![,])
}

/// A set of words, of which each may be used once.
pub struct Words<'a> {
    kind: &'a str,
    valid: &'a [&'a str],
    used: HashSet<String>,
}

impl<'a> Words<'a> {
    pub fn new(kind: &'a str, valid: &'a [&'a str]) -> Self {
        Self { kind, valid, used: HashSet::new() }
    }

    pub fn read(&mut self, input: ParseStream, errors: &mut Errors) -> Result<Ident> {
        let word = one_of(self.kind, self.valid, input, errors)?;
        if !self.used.insert(word.to_string()) {
            errors.at(&word, format!("`{word}` is given twice; remove one"));
        }
        Ok(word)
    }

    pub fn used(&self, word: &str) -> bool {
        self.used.contains(word)
    }
}

/// Reads one of `valid`. A near miss is reported, and then taken for the word that it resembles.
pub fn one_of(
    kind: &str,
    valid: &[&str],
    input: ParseStream,
    errors: &mut Errors,
) -> Result<Ident> {
    let (word, span) = if let Some(quoted) = input.parse::<Option<LitStr>>()? {
        if valid.contains(&quoted.value().as_str()) {
            errors.at(&quoted, format!("write `{}` without quotes", quoted.value()));
        }
        (quoted.value(), quoted.span())
    } else if input.peek(Ident::peek_any) {
        let word = Ident::parse_any(input)?;
        (word.to_string(), word.span())
    } else {
        return Err(input.error(advice("", valid)));
    };
    let unknown = || format!("unknown {kind} `{word}`; {}", advice(&word, valid));
    let meant = Ident::new(nearest(&word, valid).ok_or_else(|| Error::new(span, unknown()))?, span);
    if meant != word {
        errors.at(&meant, unknown());
    }
    Ok(meant)
}

/// Reads the `=` behind `key`.
pub fn equals(key: &Ident, input: ParseStream) -> Result<()> {
    if input.parse::<Option<Token![=]>>()?.is_none() || at_end(input) {
        return Err(Error::new(key.span(), format!("`{key}` takes a value: write `{key} = …`")));
    }
    Ok(())
}

/// Makes sure that nothing follows `key`.
pub fn bare(key: &Ident, input: ParseStream) -> Result<()> {
    if input.peek(Token![=]) || input.peek(token::Paren) {
        let message = format!("`{key}` takes no value: write `{key}` alone, or leave it out");
        return Err(Error::new(key.span(), message));
    }
    Ok(())
}

/// Reads `= expression`.
pub fn value(key: &Ident, input: ParseStream) -> Result<Expr> {
    equals(key, input)?;
    input.parse()
}

/// Reads `= path`, where the runtime is found.
pub fn crate_path(key: &Ident, input: ParseStream) -> Result<Path> {
    equals(key, input)?;
    Path::parse_mod_style(input)
}

/// The runtime's hidden module, with its tokens at `span` so that errors point there.
pub fn private(krate: Option<&Path>, span: Span) -> TokenStream {
    match krate {
        None => quote::quote_spanned!(span=> ::indelible::__private),
        Some(path) => {
            let mut tokens: Vec<_> = path.to_token_stream().into_iter().collect();
            tokens.iter_mut().for_each(|token| token.set_span(token.span().located_at(span)));
            quote::quote_spanned!(span=> #(#tokens)*::__private)
        }
    }
}

/// A span that errors show at `tokens`, and that lints and local names treat as the macro's own.
pub fn generated_at(tokens: impl ToTokens) -> Span {
    Span::mixed_site().located_at(ends(tokens).0)
}

/// The spans of the first and the last token.
pub fn ends(tokens: impl ToTokens) -> (Span, Span) {
    let mut spans = tokens.into_token_stream().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    (first, spans.last().unwrap_or(first))
}

/// The literal that `expr` is, also where a `macro_rules!` passed it on.
pub fn literal(expr: &Expr) -> Option<&Lit> {
    match expr {
        Expr::Group(group) => literal(&group.expr),
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        _ => None,
    }
}

/// The string literal that `expr` is.
pub fn string(expr: &Expr) -> Option<&LitStr> {
    match literal(expr)? {
        Lit::Str(text) => Some(text),
        _ => None,
    }
}

/// An identifier without its `r#`.
pub fn plain(name: &Ident) -> String {
    name.unraw().to_string()
}

/// Reports a name that the API would reject for a tool.
pub fn check_tool_name(name: &str, tokens: impl ToTokens, errors: &mut Errors) {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if !(1..=64).contains(&name.len()) || !name.bytes().all(is_legal) {
        let rule = "use 1 to 64 ASCII letters, digits, `_` and `-`";
        errors.at(tokens, format!("`{name}` cannot be the name of a tool; {rule}"));
    }
}

/// What the name of a [`tool_method`] starts with.
pub const HIDDEN: &str = "__tool_";

/// The hidden method that `#[tool]` puts beside the method `name`.
pub fn tool_method(name: &Ident) -> Ident {
    Ident::new(&format!("{HIDDEN}{}", plain(name)), generated_at(name))
}

/// The braces make a wrong type an error about the value, with no note about `Some`.
pub fn option(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote::quote!(::core::option::Option::Some { 0: #value }),
        None => quote::quote!(::core::option::Option::None),
    }
}
