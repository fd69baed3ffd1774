//! `#[toolset]`. It leaves its `impl` as it is, and lists the companions that `#[tool]` makes there.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::{Attribute, ImplItem, ImplItemFn, ItemImpl, Meta, Path, parse_quote};

use crate::errors::Errors;
use crate::syntax::{self, Words, tool_method};

pub fn attribute(keys: TokenStream, item: TokenStream) -> TokenStream {
    let (mut errors, mut krate) = (Errors::default(), None);
    let mut words = Words::new("key", &["crate"]);
    syntax::entries(keys, &mut errors, |input, errors| {
        krate = Some(syntax::crate_path(&words.read(input, errors)?, input)?);
        Ok(())
    });
    let set = syn::parse2::<ItemImpl>(item.clone()).ok().filter(|set| set.trait_.is_none());
    if set.is_none() {
        errors.at(TokenStream::new(), "`#[toolset]` goes on an `impl` that is not for a trait");
    }
    let expansion = set.map(|set| expand(&set, krate.as_ref(), &mut errors));
    let errors = errors.into_tokens();
    quote!(#item #expansion #(#errors)*)
}

fn expand(set: &ItemImpl, krate: Option<&Path>, errors: &mut Errors) -> TokenStream {
    let functions = set.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) => Some((function, function.attrs.iter().find(|it| is_tool(it))?)),
        _ => None,
    });
    let (members, others): (Vec<_>, Vec<_>) =
        functions.partition(|it| it.0.sig.receiver().is_some());
    for (function, _) in &others {
        errors.at(&function.sig.ident, "a tool in a set takes `&self`");
    }
    if members.is_empty() && others.is_empty() {
        errors.at(&set.self_ty, "this set has no tools; put `#[tool]` on its methods");
    }

    let private = syntax::private(krate, Span::call_site());
    let kind = match members.iter().any(|(_, attribute)| implements(attribute)) {
        true => quote!(Predefined),
        false => quote!(Bound),
    };
    let members = members.iter().map(|(ImplItemFn { attrs, sig, .. }, _)| {
        let (cfgs, companion) = (attrs.iter().filter(is_cfg), tool_method(&sig.ident));
        quote_spanned!(Span::mixed_site()=> #(#cfgs)* #private::marked(self.#companion()))
    });
    let mut generics = set.generics.clone();
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(for<'__any> Self: ::core::marker::Sync));
    let ((parameters, _, bounds), ty) = (generics.split_for_impl(), &set.self_ty);
    quote_spanned! {Span::mixed_site()=>
        #[automatically_derived]
        impl #parameters #private::Toolset for #ty #bounds {
            type Members<'__call> = #private::#kind<'__call>;

            fn members(&self) -> ::std::vec::Vec<#private::Bound<'_>> {
                ::std::vec![#(#members),*]
            }
        }
    }
}

fn is_tool(attribute: &Attribute) -> bool {
    attribute.path().segments.last().is_some_and(|last| last.ident == "tool")
}

fn is_cfg(attribute: &&Attribute) -> bool {
    attribute.path().is_ident("cfg")
}

fn implements(Attribute { meta, .. }: &Attribute) -> bool {
    let is_key = |token| matches!(token, TokenTree::Ident(word) if word == "implements");
    matches!(meta, Meta::List(keys) if keys.tokens.clone().into_iter().any(is_key))
}
