//! `TOOLS`, `EFFORT`, `MODES` and `MODELS`, and the constant side of the agent.

use std::collections::HashSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::Attribute;

use super::Expansion;
use crate::syntax::plain;

/// One field of a struct of handles.
struct Handle<'a> {
    cfgs: &'a [Attribute],
    name: &'a Ident,
    value: TokenStream,
}

impl Expansion<'_> {
    pub(super) fn handles(&self) -> TokenStream {
        let Self { agent, private, constant, .. } = self;
        let tools = self.tools().map(|tool| {
            let key = plain(&tool.name);
            Handle { cfgs: &tool.cfgs, name: &tool.name, value: quote!(#private::tool(#key)) }
        });
        let efforts = distinct(agent.levels()).map(|name| {
            let level = self.level(name);
            Handle { cfgs: &[], name, value: quote!(#private::effort(#level)) }
        });
        let modes = distinct(agent.modes.iter().map(|mode| &mode.name)).map(|name| {
            let key = plain(name);
            Handle { cfgs: &[], name, value: quote!(#private::mode(#key)) }
        });
        let (tools, tools_item, tools_value) = self.group("Tool", tools.collect());
        let (efforts, efforts_item, efforts_value) = self.group("Effort", efforts.collect());
        let (modes, modes_item, modes_value) = self.group("Mode", modes.collect());

        let (models, models_item, models_value) = self.models();

        let name = self.target.name;
        let (parameters, arguments, bounds) = self.target.generics.split_for_impl();
        let declared = self.impl_header(&quote!(#private::Declared for));
        quote! {
            #tools_item
            #efforts_item
            #modes_item
            #models_item

            impl #parameters #name #arguments #bounds {
                /// The tools that this agent declares, for `offer` and `withdraw`.
                pub const TOOLS: #tools<Self> = #tools_value;
                /// The levels within this agent's effort policy, for `set_effort`.
                pub const EFFORT: #efforts<Self> = #efforts_value;
                /// The modes that this agent declares, for `enter`.
                pub const MODES: #modes<Self> = #modes_value;
            }

            #[automatically_derived]
            #declared {
                type Tools = #tools<Self>;
                type Efforts = #efforts<Self>;
                type Modes = #modes<Self>;
                type __Models = #models<Self>;

                const DECLARATION: &'static #private::Declaration = #constant;

                fn __handles() -> (Self::Tools, Self::Efforts, Self::Modes) {
                    (Self::TOOLS, Self::EFFORT, Self::MODES)
                }

                fn __models() -> Self::__Models {
                    #models_value
                }
            }
        }
    }

    /// The type of `models()`, the items behind it, and its value. With `model = …` there are none,
    /// so that no new name meets one of the user's.
    fn models(&self) -> (TokenStream, TokenStream, TokenStream) {
        let Self { agent, private, constant, .. } = self;
        if agent.models.is_empty() {
            let only = quote!(#private::OnlyModel);
            return (only.clone(), TokenStream::new(), quote!(#only::new(&#constant.model)));
        }
        let handles =
            distinct(agent.models.iter().map(|it| &it.name)).enumerate().map(|(index, name)| {
                Handle {
                    cfgs: &[],
                    name,
                    value: quote!(#private::model_choice(&#constant.models[#index])),
                }
            });
        let handles: Vec<Handle> = handles.collect();
        let fields: Vec<Ident> = handles.iter().map(|handle| at_call_site(handle.name)).collect();
        let count = fields.len();
        let (models, item, value) = self.group("Model", handles);
        let name = self.target.name;
        let (parameters, arguments, bounds) = self.target.generics.split_for_impl();
        let items = quote! {
            #item

            impl<__A> #models<__A> {
                /// All of them, the starting one first.
                pub fn iter(&self) -> ::core::array::IntoIter<#private::ModelChoice<__A>, #count> {
                    ::core::iter::IntoIterator::into_iter([#(self.#fields),*])
                }
            }

            impl #parameters #name #arguments #bounds {
                /// The models that this agent allows, for `set_model`.
                pub const MODELS: #models<Self> = #value;
            }
        };
        (models.into_token_stream(), items, quote!(Self::MODELS))
    }

    /// The name of a struct of handles, its definition and its only value.
    fn group(&self, kind: &str, handles: Vec<Handle>) -> (Ident, TokenStream, TokenStream) {
        let private = &self.private;
        let name = format_ident!("{}{kind}s", self.target.name, span = Span::call_site());
        let label = name.to_string();
        let (handle, otherwise) = match kind {
            "Model" => {
                let by_id = quote!(::core::iter::Iterator::find(&mut self.iter(), |__it| __it
                    .id()
                    == __name));
                (format_ident!("ModelChoice"), by_id)
            }
            _ => (format_ident!("{kind}"), quote!(::core::option::Option::None)),
        };
        let cfgs: Vec<_> = handles.iter().map(|Handle { cfgs, .. }| quote!(#(#cfgs)*)).collect();
        let keys: Vec<_> = handles.iter().map(|handle| plain(handle.name)).collect();
        let values = handles.iter().map(|handle| &handle.value);
        // The fields are the macro's own, so that no lint holds their names against the user.
        let fields: Vec<_> = handles.iter().map(|handle| at_call_site(handle.name)).collect();
        // Only where it is needed, as the compiler would list it among the valid names.
        let marker = handles.iter().all(|handle| !handle.cfgs.is_empty()).then(|| quote!(__agent));
        let marker = marker.as_slice();

        let item = quote! {
            /// One handle for each declared name.
            pub struct #name<__A> {
                #(#cfgs #[doc = #keys] pub #fields: #private::#handle<__A>,)*
                #(#marker: ::core::marker::PhantomData<fn() -> __A>,)*
            }

            impl<__A> #name<__A> {
                /// The handle for a name that arrives at run time.
                #[must_use]
                pub fn get(&self, __name: &::core::primitive::str) -> ::core::option::Option<#private::#handle<__A>> {
                    match __name {
                        #(#cfgs #keys => ::core::option::Option::Some(self.#fields),)*
                        _ => #otherwise,
                    }
                }
            }

            #[automatically_derived]
            impl<__A> ::core::marker::Copy for #name<__A> {}

            #[automatically_derived]
            impl<__A> ::core::clone::Clone for #name<__A> {
                fn clone(&self) -> Self {
                    *self
                }
            }

            #[automatically_derived]
            impl<__A> ::core::fmt::Debug for #name<__A> {
                fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    __f.write_str(#label)?;
                    __f.debug_list().entries::<&::core::primitive::str, _>([#(#cfgs #keys),*]).finish()
                }
            }
        };
        let value =
            quote!(#name { #(#cfgs #fields: #values,)* #(#marker: ::core::marker::PhantomData,)* });
        (name, item, value)
    }
}

/// Leaves out repeats, which have been reported.
fn distinct<'a>(names: impl Iterator<Item = &'a Ident>) -> impl Iterator<Item = &'a Ident> {
    let mut seen = HashSet::new();
    names.filter(move |name| seen.insert(plain(name)))
}

fn at_call_site(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(Span::call_site().located_at(name.span()));
    name
}
