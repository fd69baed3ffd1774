//! Reads the entries of `context(…)`, `situation(…)` and `hooks(…)`.

use proc_macro2::Ident;
use syn::parse::ParseStream;
use syn::{Result, Token, token};

use super::values::members;
use crate::agent::ast::{Hook, Slot};
use crate::errors::Errors;
use crate::syntax::{Words, bare, non_empty, value};

pub fn slot(input: ParseStream, _: &mut Errors) -> Result<Slot> {
    if !(input.peek(syn::Ident) && input.peek2(Token![=])) {
        return Err(input.error("a slot has a name and a value, as in `handbook = &self.handbook`"));
    }
    let name: Ident = input.parse()?;
    Ok(Slot { value: value(&name, input)?, name })
}

pub fn hook(input: ParseStream, errors: &mut Errors) -> Result<Hook> {
    if !input.peek(Token![self]) {
        return Err(
            input.error("hooks are the agent or a field of it: write `self` or `self.field`")
        );
    }
    let start = Ident::new("self", input.span());
    let fields = members(input)?.into_iter().collect();
    let holds_text = input.peek(token::Paren);
    if holds_text {
        let mut flags = Words::new("flag", &["hold_text"]);
        let key = Ident::new("flags", start.span());
        non_empty(&key, input, errors, |input, errors| bare(&flags.read(input, errors)?, input))?;
    }
    Ok(Hook { start, fields, holds_text })
}
