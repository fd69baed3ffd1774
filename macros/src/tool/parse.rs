//! Reads a tool off its attribute and its function.

use proc_macro2::{Group, Ident, TokenStream};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, FnArg, LitStr, Meta, Pat, PatType, Path, Signature, Type, Visibility};

use super::borrow::{self, Decoded};
use crate::errors::Errors;
use crate::flags::{self, Flags};
use crate::syntax::{self, Words, plain};

/// A function whose body stays unread, so that half-typed code in it passes through.
pub struct Function {
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub sig: Signature,
    body: Group,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let attrs = Attribute::parse_outer(input)?;
        Ok(Self { attrs, vis: input.parse()?, sig: input.parse()?, body: input.parse()? })
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attrs, vis, sig, body } = self;
        tokens.extend(quote::quote!(#(#attrs)* #vis #sig #body));
    }
}

#[derive(Default)]
pub struct Tool {
    pub krate: Option<Path>,
    pub name: Option<LitStr>,
    /// `description = …`, or else the lines of the doc comment.
    pub description: Vec<Expr>,
    pub implements: Option<Expr>,
    pub flags: Flags,
    pub inputs: Vec<Input>,
}

/// A parameter of the function, other than `self`.
pub struct Input {
    pub cfgs: Vec<Attribute>,
    /// `None` is the `&Call`.
    pub parameter: Option<Parameter>,
}

/// A parameter that the model fills in.
pub struct Parameter {
    pub ident: Ident,
    /// Its name in the schema.
    pub name: String,
    /// Whether it has `#[input]`.
    pub is_whole: bool,
    pub docs: Vec<Expr>,
    pub ty: Type,
    pub decoded: Decoded,
}

/// Also takes the doc comments and `#[input]` off the parameters, where Rust does not allow them.
pub fn parse(keys: TokenStream, function: &mut Function, errors: &mut Errors) -> Tool {
    let mut tool = Tool { description: docs(&function.attrs), ..Tool::default() };
    let valid = [&["name", "description", "implements"], flags::OWN, &["crate"]].concat();
    let mut words = Words::new("key", &valid);
    syntax::entries(keys, errors, |input, errors| {
        refuse_flag(input)?;
        let key = words.read(input, errors)?;
        match key.to_string().as_str() {
            "name" => {
                let name = syntax::value(&key, input)?;
                let unquoted = || syn::Error::new_spanned(&name, "write the name in quotes");
                tool.name = Some(syntax::string(&name).ok_or_else(unquoted)?.clone());
            }
            "description" => tool.description = vec![syntax::value(&key, input)?],
            "implements" => tool.implements = Some(syntax::value(&key, input)?),
            "crate" => tool.krate = Some(syntax::crate_path(&key, input)?),
            _ => tool.flags.read(key, input, errors)?,
        }
        Ok(())
    });
    for argument in &mut function.sig.inputs {
        if let FnArg::Typed(typed) = argument {
            match input(typed) {
                Ok(input) => tool.inputs.push(input),
                Err(error) => errors.unreadable(error),
            }
            typed.attrs.retain(|it| !it.path().is_ident("doc") && !it.path().is_ident("input"));
        }
    }
    tool
}

fn refuse_flag(input: ParseStream) -> syn::Result<()> {
    match input.cursor().ident() {
        Some((word, _)) if flags::ALL.iter().any(|it| word == it && !flags::OWN.contains(it)) => {
            let place = format!("`tools(self.method({word}))`");
            let message = format!(
                "`{word}` is each agent's choice; write it where the tool is listed: {place}"
            );
            Err(syn::Error::new(word.span(), message))
        }
        _ => Ok(()),
    }
}

fn input(typed: &PatType) -> syn::Result<Input> {
    let cfgs =
        typed.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")).cloned().collect();
    if borrow::is_call(&typed.ty)? {
        return Ok(Input { cfgs, parameter: None });
    }
    let Pat::Ident(pattern) = &*typed.pat else {
        let message = "the model fills in parameters by name; write `name: Type`, and take it apart in the body";
        return Err(syn::Error::new_spanned(&typed.pat, message));
    };
    // An underscore that silences a lint must not change the schema, and with it the prefix.
    let name = plain(&pattern.ident);
    let parameter = Parameter {
        ident: pattern.ident.clone(),
        name: name.strip_prefix('_').unwrap_or(&name).to_owned(),
        is_whole: typed.attrs.iter().any(|attribute| attribute.path().is_ident("input")),
        docs: docs(&typed.attrs),
        ty: (*typed.ty).clone(),
        decoded: Decoded::of(&typed.ty)?,
    };
    Ok(Input { cfgs, parameter: Some(parameter) })
}

fn docs(attrs: &[Attribute]) -> Vec<Expr> {
    let line = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(doc.value.clone()),
        _ => None,
    };
    attrs.iter().filter_map(line).collect()
}
