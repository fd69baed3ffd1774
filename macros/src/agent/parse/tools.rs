//! Reads one entry of `tools(…)`.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{Attribute, Error, Expr, Path, Result, Token, token};

use super::values::{lower_case_name, members};
use crate::agent::ast::{Source, Tool};
use crate::errors::Errors;
use crate::flags::{self, Flags};
use crate::syntax::{HIDDEN, Words, check_tool_name, list, non_empty, plain};

pub fn tool(input: ParseStream, errors: &mut Errors) -> Result<Tool> {
    let mut cfgs = Attribute::parse_outer(input)?;
    cfgs.retain(|attribute| {
        let is_cfg = attribute.path().is_ident("cfg");
        if !is_cfg {
            errors.at(attribute, "only `#[cfg(…)]` goes here; describe a tool above its `#[tool]`");
        }
        is_cfg
    });

    let mut flags = FlagReader { flags: Flags::default(), words: Words::new("flag", flags::ALL) };
    let start = input.span();
    let (source, own_name) = source(input, &mut flags, errors)?;
    let mut alias = alias(input)?;
    if input.peek(token::Paren) {
        list(&Ident::new("flags", start), input, errors, |input, errors| {
            flags.read(input, errors)
        })?;
        alias = alias.map_or_else(|| self::alias(input), |alias| Ok(Some(alias)))?;
    }

    if let (Some(alias), Source::Method { .. } | Source::Function(_)) = (&alias, &source) {
        check_tool_name(&plain(alias), alias, errors);
    }
    let renamed = alias.is_some();
    let unnamed =
        || Error::new(start, "this entry needs a name for its field in `TOOLS`: add `as name`");
    let name = alias.or(own_name).ok_or_else(unnamed)?;
    let mut tool = Tool { cfgs, name, renamed, source, flags: flags.flags };
    check_flags(&mut tool, errors);
    Ok(tool)
}

/// Where the tool comes from, and the name that this suggests.
fn source(
    input: ParseStream,
    flags: &mut FlagReader,
    errors: &mut Errors,
) -> Result<(Source, Option<Ident>)> {
    if input.peek(Token![self]) && !input.peek2(Token![::]) {
        let start = input.span();
        let mut tokens = members(input)?;
        if tokens.pop_if(|last| matches!(last, TokenTree::Punct(_))).is_some() {
            input.parse::<Token![*]>()?;
            let name = last_field(&tokens);
            return Ok((Source::Set(tokens.into_iter().collect()), name));
        }
        let (Some(TokenTree::Ident(method)), Some(_dot)) = (tokens.pop(), tokens.pop()) else {
            return Err(Error::new(start, "expected a method, as in `self.read_file`"));
        };
        // The compiler suggests the hidden method for a misspelt method of a field.
        if let Some(meant) = plain(&method).strip_prefix(HIDDEN) {
            let message = format!("`{method}` is what `#[tool]` generates; write `{meant}`");
            return Err(Error::new(method.span(), message));
        }
        let fields = tokens.into_iter().collect();
        return Ok((Source::Method { fields, method: method.clone() }, Some(method)));
    }
    let start = input.span();
    let path =
        Path::parse_mod_style(input).ok().filter(|_| !input.peek(Token![.])).ok_or_else(|| {
            let forms =
                "`self.method`, `self.field.method`, `self.field.*`, a function, `server(…)` or `dynamic(…)`";
            Error::new(start, format!("expected {forms}"))
        })?;
    match path.get_ident().filter(|_| input.peek(token::Paren)) {
        Some(word) if word == "server" => {
            let tool: Expr = slot(word, input, flags, errors, |input| input.parse())?;
            let name = lower_case_name(&tool);
            Ok((Source::Server(tool), name))
        }
        Some(word) if word == "dynamic" => {
            let tokens = slot(word, input, flags, errors, members)?;
            let name = last_field(&tokens);
            Ok((Source::Dynamic(tokens.into_iter().collect()), name))
        }
        _ => {
            let name = path.segments.last().map(|last| last.ident.clone());
            Ok((Source::Function(path), name))
        }
    }
}

fn last_field(tokens: &[TokenTree]) -> Option<Ident> {
    match tokens.last()? {
        TokenTree::Ident(field) => Some(field.clone()),
        _ => None,
    }
}

/// Reads `(subject, flags…)`.
fn slot<T>(
    word: &Ident,
    input: ParseStream,
    flags: &mut FlagReader,
    errors: &mut Errors,
    subject: fn(ParseStream) -> Result<T>,
) -> Result<T> {
    let mut first = None;
    non_empty(word, input, errors, |input, errors| {
        if first.is_some() {
            return flags.read(input, errors);
        }
        let read = subject(input);
        if read.is_err() {
            input.parse::<TokenStream>()?;
        }
        first = Some(read);
        Ok(())
    })?;
    first.unwrap_or_else(|| Err(input.error("expected a tool")))
}

fn alias(input: ParseStream) -> Result<Option<Ident>> {
    if input.parse::<Option<Token![as]>>()?.is_none() {
        return Ok(None);
    }
    if !input.peek(syn::Ident) {
        let message = "`as` takes an identifier; for any other name write `#[tool(name = \"…\")]`";
        return Err(input.error(message));
    }
    input.parse().map(Some)
}

struct FlagReader {
    flags: Flags,
    words: Words<'static>,
}

impl FlagReader {
    fn read(&mut self, input: ParseStream, errors: &mut Errors) -> Result<()> {
        self.flags.read(self.words.read(input, errors)?, input, errors)
    }
}

fn check_flags(tool: &mut Tool, errors: &mut Errors) {
    let is_deferred = tool.flags.get("deferred").is_some();
    let is_serial = tool.flags.get("serial").is_some();
    let is_server = matches!(tool.source, Source::Server(_));
    tool.flags.words.retain(|flag| {
        let message = if flag == "searchable" && is_deferred {
            "a `deferred` tool waits to be offered, a `searchable` one runs once found; keep one".to_owned()
        } else if flag == "background" && is_serial {
            "a `serial` call runs alone, and one in the `background` beside all that follows; keep one".to_owned()
        } else if is_server && flag == "outbound" {
            "Anthropic runs this tool, so its calls cannot wait for approval; remove `outbound`, or write a tool of your own".to_owned()
        } else if is_server && flag != "deferred" && flag != "searchable" && flag != "untrusted" {
            format!("Anthropic runs this tool, so `{flag}` cannot apply; it takes `deferred`, `searchable` or `untrusted`")
        } else {
            return true;
        };
        errors.at(flag, message);
        false
    });
}
