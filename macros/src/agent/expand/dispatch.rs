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
            let (arms, value) = match &tool.source {
                Source::Method { fields, method } if fields.is_empty() => {
                    (&mut functions, self.own_method(method))
                }
                Source::Method { fields, method } => {
                    (&mut functions, method_of_field(fields, method))
                }
                Source::Function(path) if is_associated(path, self.target.name) => continue,
                Source::Function(path) => (&mut functions, self.function(path)),
                Source::Dynamic(fields) => {
                    let last = fields.clone().into_iter().last();
                    let private = self.private_at(&last);
                    (
                        &mut sources,
                        quote_spanned!(generated_at(last)=> #private::source(&self #fields)),
                    )
                }
                Source::Server(_) => continue,
            };
            let key = plain(&tool.name);
            arms.push(quote!(#(#cfgs)* #key => ::core::option::Option::Some(#value),));
        }

        let inherent = self.impl_header(&TokenStream::new());
        let dispatch = self.impl_header(&quote!(#private::Dispatch for));
        let (option, text) = (quote!(::core::option::Option), quote!(::core::primitive::str));
        let (slot_readers, seams) = (self.slot_readers(), self.seams());
        quote_spanned! {Span::mixed_site()=>
            #inherent {
                #(#slot_readers)*

                #[doc(hidden)]
                fn __indelible_bind(&self, __key: &#text) -> #option<#private::Bound<'_>> {
                    match __key {
                        #(#functions)*
                        _ => #option::None,
                    }
                }
            }

            #[automatically_derived]
            #dispatch {
                fn __signature(&self, __key: &#text) -> #option<#private::Signature> {
                    #option::Some(self.__indelible_bind(__key)?.signature())
                }

                fn __call<'__call>(
                    &'__call self,
                    __key: &#text,
                    __input: &'__call #text,
                    __call: &'__call #private::Call,
                ) -> #option<#private::ToolFuture<'__call>> {
                    #option::Some(self.__indelible_bind(__key)?.call(__input, __call))
                }

                fn __source(&self, __key: &#text) -> #option<&dyn #private::ToolSource> {
                    match __key {
                        #(#sources)*
                        _ => #option::None,
                    }
                }

                #seams
            }
        }
    }

    /// The trait stands in where `#[tool]` is missing, and yields a type that says so. Where the
    /// method is missing too, `Self::method` fails first and the compiler suggests a name, unless
    /// the name is that of a field.
    fn own_method(&self, method: &Ident) -> TokenStream {
        let (private, hidden) = (self.private_at(method), tool_method(method));
        let span = generated_at(method);
        let bound = match self.target.fields.iter().any(|field| plain(field) == plain(method)) {
            true => quote_spanned!(span=> #private::not_a_field(self.#hidden())),
            false => {
                quote_spanned!(span=> #private::Function(Self::#method).marked(self.#hidden()))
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
    fn function(&self, path: &Path) -> TokenStream {
        let (private, span) = (self.private_at(path), generated_at(path));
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
            let value = listed(
                quote_spanned!(span=> #private::Function(__Listed).marked(__Listed::__tool())),
            );
            return quote!({ #value });
        };
        // The compiler suggests a similar name for a value, but not for an import of one word. So
        // a macro of that name keeps the import from failing, and the value is left to.
        let found = listed(quote_spanned!(span=> __Listed::__tool()));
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
