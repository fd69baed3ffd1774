//! The way from a tool's key to its function.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Path;

use super::Expansion;
use crate::agent::ast::{Source, Tool};
use crate::agent::check::is_associated;
use crate::syntax::{generated_at, plain, tool_method};

impl Expansion<'_> {
    pub(super) fn dispatch(&self) -> TokenStream {
        let private = &self.private;
        let (mut functions, mut sources) = (Vec::new(), Vec::new());
        for tool @ Tool { cfgs, .. } in self.tools() {
            let custom = ["background", "strict", "eager"].iter().find_map(|it| tool.flags.get(it));
            // Some flags are only for a tool that the application defines.
            let vet = |found: TokenStream| match custom {
                Some(flag) => {
                    let private = self.private_at(flag);
                    quote_spanned!(generated_at(flag)=> #private::custom(#found))
                }
                None => found,
            };
            let one = |function| quote!(::std::vec![#function]);
            let (arms, value) = match &tool.source {
                Source::Method { fields, method } if fields.is_empty() => {
                    (&mut functions, one(self.own_method(method, vet)))
                }
                Source::Method { fields, method } => {
                    let found = vet(method_of_field(fields, method));
                    (&mut functions, one(quote!(#private::marked(#found))))
                }
                Source::Function(path) if is_associated(path, self.target.name) => continue,
                Source::Function(path) => (&mut functions, one(self.function(path, vet))),
                Source::Set(fields) if tool.flags.get("background").is_some() => {
                    (&mut functions, self.of_field("custom_members", fields, &tool.name))
                }
                Source::Set(fields) => {
                    (&mut functions, self.of_field("members", fields, &tool.name))
                }
                Source::Dynamic(fields) => {
                    (&mut sources, self.of_field("sources", fields, &tool.name))
                }
                Source::Server(_) => continue,
            };
            let key = plain(&tool.name);
            arms.push(quote!(#(#cfgs)* #key => #value,));
        }

        let inherent = self.impl_header(&TokenStream::new());
        let dispatch = self.impl_header(&quote!(#private::Dispatch for));
        let (list, text) = (quote!(::std::vec::Vec), quote!(::core::primitive::str));
        let (slot_readers, seams) = (self.slot_readers(), self.seams());
        quote_spanned! {Span::mixed_site()=>
            #inherent {
                #(#slot_readers)*
            }

            #[automatically_derived]
            #dispatch {
                fn __functions(&self, __key: &#text) -> #list<#private::Bound<'_>> {
                    match __key {
                        #(#functions)*
                        _ => #list::new(),
                    }
                }

                fn __sources(&self, __key: &#text) -> #list<&dyn #private::ToolSource> {
                    match __key {
                        #(#sources)*
                        _ => #list::new(),
                    }
                }

                #seams
            }
        }
    }

    /// Passes the field of the entry `name` to a `function` of the runtime's.
    fn of_field(&self, function: &str, fields: &TokenStream, name: &Ident) -> TokenStream {
        let last = fields.clone().into_iter().last().unwrap_or_else(|| name.clone().into());
        let (private, span) = (self.private_at(&last), generated_at(&last));
        let function = Ident::new(function, span);
        match fields.is_empty() {
            true => quote_spanned!(span=> #private::#function(self)),
            false => quote_spanned!(span=> #private::#function(&self #fields)),
        }
    }

    /// The trait stands in where `#[tool]` is missing, and yields a type that says so. Where the
    /// method is missing too, `Self::method` fails first and the compiler suggests a name, unless
    /// the name is that of a field.
    fn own_method(&self, method: &Ident, vet: impl Fn(TokenStream) -> TokenStream) -> TokenStream {
        let (private, hidden) = (self.private_at(method), tool_method(method));
        let span = generated_at(method);
        let found = vet(quote_spanned!(span=> self.#hidden()));
        let bound = match self.target.fields.iter().any(|field| plain(field) == plain(method)) {
            true => quote_spanned!(span=> #private::not_a_field(#found)),
            false => {
                quote_spanned!(span=> #private::Function(Self::#method).marked(#found))
            }
        };
        quote_spanned! {span=> {
            trait __Unmarked {
                fn #hidden(&self) -> #private::Unmarked {
                    #private::Unmarked
                }
            }
            impl<__T> __Unmarked for __T {}
            #bound
        }}
    }

    /// `#[tool]` gives a free function a type of the same name, which every `use` brings along.
    /// Without one, the inner import leaves the outer one visible.
    fn function(&self, path: &Path, vet: impl Fn(TokenStream) -> TokenStream) -> TokenStream {
        let (private, span) = (self.private_at(path), generated_at(path));
        let found = vet(quote_spanned!(span=> __Listed::__tool()));
        let listed = |value| {
            quote_spanned! {span=>
                #[allow(unused_imports)]
                use #private::Unmarked as __Listed;
                {
                    use #path as __Listed;
                    #value
                }
            }
        };
        let Some(name) = path.get_ident() else {
            let value = listed(quote_spanned!(span=> #private::Function(__Listed).marked(#found)));
            return quote!({ #value });
        };
        // The compiler suggests a similar name for a value, but not for an import of one word. So
        // a macro of that name keeps the import from failing, and the value is left to.
        let found = listed(found);
        quote_spanned! {span=>
            #private::Function(#name).marked({
                #[allow(unused_imports)]
                use ::core::concat as #name;
                #found
            })
        }
    }
}

/// A method call looks through `Arc`, `Box` and any other `Deref`.
fn method_of_field(fields: &TokenStream, method: &Ident) -> TokenStream {
    // The compiler suggests a similar name only for the user's own tokens.
    let mut hidden = tool_method(method);
    hidden.set_span(method.span());
    quote_spanned!(generated_at(method)=> self #fields.#hidden())
}
