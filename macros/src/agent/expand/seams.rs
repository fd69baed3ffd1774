//! The way from an agent to its slots of text and to its hooks.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use super::Expansion;
use crate::agent::ast::{Hook, Slot};
use crate::syntax::{ends, generated_at, plain};

impl Expansion<'_> {
    /// One inherent method for each slot, because each has to take the `self` that its user wrote.
    pub(super) fn slot_readers(&self) -> impl Iterator<Item = TokenStream> {
        self.agent.slots().enumerate().map(|(index, Slot { value, .. })| {
            let receiver = first_self(value.to_token_stream())
                .unwrap_or_else(|| Ident::new("self", Span::mixed_site()));
            let (name, private) = (reader(index), self.private_at(value));
            let read = quote_spanned!(generated_at(value)=> #private::slot(&(#value)));
            quote! {
                #[doc(hidden)]
                fn #name(&#receiver) -> ::core::option::Option<::std::sync::Arc<::core::primitive::str>> {
                    #read
                }
            }
        })
    }

    /// The methods of `Dispatch` that have defaults, where those do not hold.
    pub(super) fn seams(&self) -> TokenStream {
        let private = &self.private;
        let (option, text) = (quote!(::core::option::Option), quote!(::core::primitive::str));
        let mut out = TokenStream::new();
        if self.agent.slots().next().is_some() {
            let names = self.agent.slots().map(|slot| plain(&slot.name));
            let readers = (0..).map(reader);
            out.extend(quote_spanned! {Span::mixed_site()=>
                fn __text(&self, __name: &#text) -> #option<::std::sync::Arc<#text>> {
                    match __name {
                        #(#names => self.#readers(),)*
                        _ => #option::None,
                    }
                }
            });
        }
        if !self.agent.hooks.is_empty() {
            let hooks = self.agent.hooks.iter().map(|Hook { start, fields, .. }| {
                let last = ends(quote!(#start #fields)).1;
                let at = Ident::new("at", last);
                let private = self.private_at(&at);
                match fields.is_empty() {
                    true => quote_spanned!(generated_at(&at)=> #private::hooks(self)),
                    false => quote_spanned!(generated_at(&at)=> #private::hooks(&self #fields)),
                }
            });
            out.extend(quote_spanned! {Span::mixed_site()=>
                fn __hooks(&self) -> ::std::vec::Vec<&dyn #private::AnyHooks> {
                    ::std::vec![#(#hooks),*]
                }
            });
        }
        out
    }

    /// A policy that is written and never asked would let everything through in silence.
    pub(super) fn unlisted_hooks(&self, lost_input: bool) -> TokenStream {
        let name = self.target.name;
        let is_listed = self.agent.hooks.iter().any(|hook| hook.fields.is_empty());
        if is_listed || lost_input || !self.target.generics.params.is_empty() {
            return TokenStream::new();
        }
        let private = self.private_at(name);
        let message = format!(
            "`{}` implements `Hooks`, and they would never run; list it, as in `hooks(self)`",
            plain(name)
        );
        quote_spanned! {generated_at(name)=>
            const _: () = {
                #[allow(unused_imports)]
                use #private::WithoutHooks as _;
                if #private::Probe::<#name>::HAS_HOOKS {
                    ::core::panic!(#message)
                }
            };
        }
    }
}

fn reader(index: usize) -> Ident {
    format_ident!("__indelible_slot_{index}")
}

fn first_self(tokens: TokenStream) -> Option<Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(word) => Some(word).filter(|word| word == "self"),
        TokenTree::Group(group) => first_self(group.stream()),
        _ => None,
    })
}
