//! Emits the hidden companion through which an agent describes and calls the function.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ReturnType;

use super::parse::{Function, Input, Tool};
use crate::errors::Errors;
use crate::syntax::{self, generated_at, option, plain, string, tool_method};

pub fn expand(tool: &Tool, function: &Function, errors: Errors) -> TokenStream {
    let Function { vis, sig, .. } = function;
    let private = syntax::private(tool.krate.as_ref(), Span::call_site());
    let is_method = sig.receiver().is_some();
    let lifetime = if is_method { quote!('_) } else { quote!('__call) };
    let body = if errors.is_empty() { binding(tool, function) } else { quote!(loop {}) };
    // With an error in its return type, the companion silences every place that lists it.
    let mut errors = errors.into_tokens();
    let kind = if tool.implements.is_some() { quote!(Predefined) } else { quote!(Bound) };
    let output = errors
        .next()
        .map_or_else(|| quote!(#private::#kind<#lifetime>), |error| quote!([(); #error]));

    let companion = if is_method {
        let name = tool_method(&sig.ident);
        // This leaves it to the agent to report a `Self` that is not `Sync`. On an `async`
        // method the bound would hide the real impl from the check that its future is `Send`.
        let shared = quote!(where for<'__any> Self: ::core::marker::Sync);
        let shared = sig.asyncness.is_none().then_some(shared);
        quote_spanned! {Span::mixed_site()=>
            #[doc(hidden)]
            #vis fn #name(&self) -> #output #shared {
                #body
            }
        }
    } else {
        let mut name = sig.ident.clone();
        name.set_span(generated_at(&name));
        quote! {
            #[doc(hidden)]
            #[allow(non_camel_case_types)]
            #[derive(::core::fmt::Debug, ::core::clone::Clone, ::core::marker::Copy)]
            #vis enum #name {}

            impl #name {
                #[doc(hidden)]
                #vis fn __tool<'__call>() -> #output {
                    #body
                }
            }
        }
    };
    quote!(#companion #(#errors)*)
}

/// Each of the user's types is named once, in a call of its own, so that it fails once and there.
fn binding(tool: &Tool, function: &Function) -> TokenStream {
    let private_at = |span| syntax::private(tool.krate.as_ref(), span);
    let (ident, here) = (&function.sig.ident, Span::mixed_site());
    let (mut parameters, mut specs, mut decoding, mut arguments) = (vec![], vec![], vec![], vec![]);
    for (index, Input { cfgs, parameter }) in tool.inputs.iter().enumerate() {
        let Some(parameter) = parameter else {
            arguments.push(quote_spanned!(here=> #(#cfgs)* __call));
            continue;
        };
        let variable = Ident::new(&format!("__parameter{index}"), here).into_token_stream();
        let (docs, ty) = (&parameter.docs, parameter.decoded.ty());
        let span = generated_at(&parameter.ty);
        let private = private_at(span);
        let name = match parameter.is_whole {
            true => quote!(#private::WHOLE),
            false => parameter.name.to_token_stream(),
        };
        let argument = parameter.decoded.argument(&variable);
        parameters.push(quote_spanned! {span=>
            #(#cfgs)* let #variable = #private::parameter::<#ty>(#name, &[#(#docs),*]);
        });
        specs.push(quote!(#(#cfgs)* #variable.spec()));
        decoding
            .push(quote_spanned!(here=> #(#cfgs)* let #variable = __arguments.get(#variable)?;));
        arguments.push(quote!(#(#cfgs)* #argument));
    }

    let span = generated_at(ident);
    let callee = match function.sig.receiver() {
        Some(_) => quote_spanned!(span=> Self::#ident(self, #(#arguments),*)),
        None => quote_spanned!(span=> #ident(#(#arguments),*)),
    };
    let blocking = function.sig.asyncness.is_none();
    let wait = (!blocking).then(|| quote_spanned!(span=> .await));
    let result_span = match &function.sig.output {
        ReturnType::Type(_, ty) => generated_at(ty),
        ReturnType::Default => span,
    };
    let result = private_at(result_span);
    let result = quote_spanned!(result_span=> #result::result(__returned));

    let private = private_at(span);
    let name = tool.name.as_ref().map_or_else(|| plain(ident), syn::LitStr::value);
    let description = &tool.description;
    let described = described(tool, &private, ident);
    let (flags, implements) = (tool.flags.fields(), option(tool.implements.as_ref()));
    let flags = quote!(#private::ToolDecl { #flags ..#private::ToolDecl::PLAIN });
    let bound = quote_spanned! {span=>
        #private::Bound::new(#name, &[#(#description),*], #blocking, &[#(#specs),*], #flags, #implements, move |__arguments, __call| {
            ::std::boxed::Box::pin(async move {
                #(#decoding)*
                let __returned = #callee #wait;
                #result
            })
        })
    };
    let bound =
        if tool.implements.is_some() { quote!(#private::Predefined(#bound)) } else { bound };
    quote!(#described #(#parameters)* #bound)
}

/// Asserts that a description which the macro cannot read, such as a file, is not blank.
fn described(tool: &Tool, private: &TokenStream, ident: &Ident) -> Option<TokenStream> {
    let [text] = tool.description.as_slice() else { return None };
    // An item cannot refer to the `Self` around it.
    let needs_self = text.to_token_stream().into_iter().any(|token| token.to_string() == "Self");
    (string(text).is_none() && !needs_self).then(|| {
        quote_spanned! {generated_at(ident)=>
            const _: () = ::core::assert!(
                !#private::is_blank(#text),
                "the description is blank; say what the tool does and when to use it",
            );
        }
    })
}
