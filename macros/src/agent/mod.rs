//! `#[agent]` and `session!`, which differ only in where the struct comes from.

mod ast;
mod check;
mod expand;
mod parse;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{Data, DeriveInput, Generics};

use crate::errors::Errors;
use expand::Target;
use parse::Host;

pub fn attribute(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let expansion = match syn::parse2::<DeriveInput>(item.clone()) {
        Ok(input) => {
            if !matches!(input.data, Data::Struct(_)) {
                errors
                    .at(&input.ident, "an agent is a struct; keep this type in one of its fields");
            }
            let keys = parse::without_self_type(keys, &input, &mut errors);
            let agent = parse::parse(keys, Host::Struct, &mut errors);
            check::check(&agent, &input.ident, &mut errors);
            let label = crate::syntax::plain(&input.ident);
            let fields = match &input.data {
                Data::Struct(item) => {
                    item.fields.iter().filter_map(|it| it.ident.as_ref()).collect()
                }
                _ => Vec::new(),
            };
            let target =
                Target { name: &input.ident, label: &label, generics: &input.generics, fields };
            expand::expand(&agent, &target, &errors)
        }
        Err(error) => {
            let message = "`#[agent]` goes on a struct, and `#[tool]` on the methods in its `impl`";
            errors.unreadable(syn::Error::new(error.span(), message));
            TokenStream::new()
        }
    };
    let errors = errors.into_tokens();
    quote! {
        #item
        #(#errors)*
        const _: () = { #expansion };
    }
}

pub fn expression(keys: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let agent = parse::parse(keys, Host::Expression, &mut errors);
    let name = Ident::new("InlineAgent", Span::call_site());
    check::check(&agent, &name, &mut errors);

    let fields = agent.fields.iter().map(|field| &field.name).collect();
    let target = Target { name: &name, label: "session", generics: &Generics::default(), fields };
    let expansion = expand::expand(&agent, &target, &errors);
    let errors = errors.into_tokens();
    let fields = agent.fields.iter().map(|ast::Field { name, ty, .. }| quote!(#name: #ty));
    let values = agent.fields.iter().map(|ast::Field { name, value, .. }| match value {
        Some(value) => quote!(#name: #value),
        None => quote!(#name),
    });
    quote! {{
        #(#errors)*
        struct #name { #(#fields,)* }
        const _: () = { #expansion };
        #name { #(#values,)* }
    }}
}
