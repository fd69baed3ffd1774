//! Emits the items that make a struct an agent. The caller wraps them in an unnamed constant.

mod assertions;
mod declaration;
mod dispatch;
mod handles;
mod seams;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Generics, parse_quote};

use super::ast::{Agent, Tool};
use super::check::is_repeated;
use crate::errors::Errors;
use crate::syntax::{self, generated_at};

/// The struct that becomes an agent.
pub struct Target<'a> {
    pub name: &'a Ident,
    /// What the runtime calls it.
    pub label: &'a str,
    pub generics: &'a Generics,
    pub fields: Vec<&'a Ident>,
}

/// What every part of the expansion works from.
struct Expansion<'a> {
    agent: &'a Agent,
    target: &'a Target<'a>,
    /// The runtime's hidden module.
    private: TokenStream,
    /// The constant that holds the declaration.
    constant: Ident,
    /// The struct's generics, for the instances that can be shared between threads.
    shareable: Generics,
}

pub fn expand(agent: &Agent, target: &Target, errors: &Errors) -> TokenStream {
    // The `for` keeps a concrete struct that fails the bound from failing every `impl` as well.
    let mut shareable = target.generics.clone();
    let bound =
        parse_quote!(for<'__any> Self: ::core::marker::Send + ::core::marker::Sync + 'static);
    shareable.make_where_clause().predicates.push(bound);
    let expansion = Expansion {
        agent,
        target,
        private: syntax::private(agent.krate.as_ref(), Span::call_site()),
        constant: Ident::new("__INDELIBLE_DECLARATION", Span::call_site()),
        shareable,
    };
    let parts = [
        expansion.declaration(),
        expansion.assertions(errors.lost_input()),
        expansion.thread_safety(),
        expansion.unlisted_hooks(errors.lost_input()),
        expansion.handles(),
        expansion.dispatch(),
    ];
    quote!(#(#parts)*)
}

impl Expansion<'_> {
    fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.agent.tools().iter().filter(|tool| !is_repeated(self.agent, tool))
    }

    /// The hidden module, for a call whose errors belong to `tokens`.
    fn private_at(&self, tokens: impl ToTokens) -> TokenStream {
        syntax::private(self.agent.krate.as_ref(), generated_at(tokens))
    }

    /// `impl<…> #prefix Agent<…> where …`
    fn impl_header(&self, prefix: &TokenStream) -> TokenStream {
        let name = self.target.name;
        let (parameters, arguments, bounds) = self.shareable.split_for_impl();
        quote!(impl #parameters #prefix #name #arguments #bounds)
    }

    fn thread_safety(&self) -> TokenStream {
        let name = self.target.name;
        if !self.target.generics.params.is_empty() {
            return TokenStream::new();
        }
        let private = self.private_at(name);
        quote_spanned!(generated_at(name)=> const _: () = #private::shared_between_threads::<#name>();)
    }
}

/// `drop_block` as `DropBlock`.
fn variant(word: &Ident) -> Ident {
    let capitalised = |part: &str| {
        let mut letters = part.chars();
        letters
            .next()
            .map(|first| first.to_ascii_uppercase())
            .into_iter()
            .chain(letters)
            .collect::<String>()
    };
    Ident::new(&word.to_string().split('_').map(capitalised).collect::<String>(), Span::call_site())
}
