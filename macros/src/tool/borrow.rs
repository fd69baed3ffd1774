//! Lets a tool take borrowed parameters: each is decoded into an owned value, and lent from there.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Error, GenericArgument, Lifetime, PathArguments, Result, Type};

use crate::syntax::generated_at;

/// How a parameter is held between the model's JSON and the call.
pub enum Decoded {
    /// As the function takes it.
    Owned(Box<Type>),
    /// `&T`.
    Reference(Box<Self>),
    Str(Span),
    Path(Span),
    Slice(Box<Self>),
    /// A `Vec` of something borrowed.
    Vec(Box<Self>),
    /// An `Option` of something borrowed.
    Option(Box<Self>),
}

impl Decoded {
    pub fn of(ty: &Type) -> Result<Self> {
        let ty = ungrouped(ty);
        if let Type::Reference(reference) = ty {
            if reference.mutability.is_some() {
                let message =
                    "the model's arguments are not handed back; take this by value or by `&`";
                return Err(Error::new_spanned(ty, message));
            }
            return Ok(match ungrouped(&reference.elem) {
                Type::Slice(slice) => Self::Slice(Self::of(&slice.elem)?.into()),
                target if is_named(target, "str") => Self::Str(generated_at(ty)),
                target if is_named(target, "Path") => Self::Path(generated_at(ty)),
                target => Self::Reference(Self::owned(target)?.into()),
            });
        }
        for (name, wrap) in [("Option", Self::Option as fn(_) -> _), ("Vec", Self::Vec)] {
            if let Some(inner) = argument_of(ty, name) {
                let inner = Self::of(inner)?;
                if !matches!(inner, Self::Owned(_)) {
                    return Ok(wrap(Box::new(inner)));
                }
            }
        }
        Self::owned(ty)
    }

    fn owned(ty: &Type) -> Result<Self> {
        let (mut ty, mut visitor) = (ty.clone(), MakeStatic(Ok(())));
        visitor.visit_type_mut(&mut ty);
        visitor.0.map(|()| Self::Owned(ty.into()))
    }

    /// The type that the JSON is decoded into.
    pub fn ty(&self) -> TokenStream {
        match self {
            Self::Owned(ty) => ty.to_token_stream(),
            Self::Reference(target) => target.ty(),
            Self::Str(span) => quote_spanned!(*span=> ::std::string::String),
            Self::Path(span) => quote_spanned!(*span=> ::std::path::PathBuf),
            Self::Slice(item) | Self::Vec(item) => {
                let item = item.ty();
                quote_spanned!(generated_at(&item)=> ::std::vec::Vec<#item>)
            }
            Self::Option(inner) => {
                let inner = inner.ty();
                quote_spanned!(generated_at(&inner)=> ::core::option::Option<#inner>)
            }
        }
    }

    /// The argument for the function, from the variable that holds the decoded value.
    pub fn argument(&self, variable: &TokenStream) -> TokenStream {
        match self {
            Self::Owned(_) => variable.clone(),
            _ => self.lend(&quote!((&#variable))),
        }
    }

    /// `value` is a reference to the decoded value.
    fn lend(&self, value: &TokenStream) -> TokenStream {
        let item = quote_spanned!(Span::mixed_site()=> __item);
        let collected = |inner: &Self, list: &TokenStream| {
            let lent = inner.lend(&item);
            let items = quote!(::core::iter::Iterator::map(#list.iter(), |#item| #lent));
            quote!(::core::iter::Iterator::collect::<::std::vec::Vec<_>>(#items))
        };
        match self {
            Self::Owned(_) | Self::Reference(_) => value.clone(),
            Self::Str(_) => quote!(#value.as_str()),
            Self::Path(_) => quote!(#value.as_path()),
            Self::Slice(inner) if matches!(**inner, Self::Owned(_)) => quote!(#value.as_slice()),
            Self::Slice(inner) => {
                let items = collected(inner, value);
                quote!(#items.as_slice())
            }
            Self::Vec(inner) => collected(inner, value),
            // A slice of borrowed items is a temporary, which a closure could not return.
            Self::Option(inner) => match &**inner {
                Self::Slice(each) if !matches!(**each, Self::Owned(_)) => {
                    let items = collected(each, &item);
                    quote!(#value.as_ref().map(|#item| #items).as_deref())
                }
                _ => {
                    let lent = inner.lend(&item);
                    quote!(#value.as_ref().map(|#item| #lent))
                }
            },
        }
    }
}

/// Whether the parameter is the `&Call`.
pub fn is_call(ty: &Type) -> Result<bool> {
    match ungrouped(ty) {
        Type::Reference(reference) if is_named(ungrouped(&reference.elem), "Call") => {
            match reference.mutability {
                None => Ok(true),
                Some(_) => Err(Error::new_spanned(ty, "the call is shared; write `&Call`")),
            }
        }
        _ => Ok(false),
    }
}

fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}

fn is_named(ty: &Type, name: &str) -> bool {
    matches!(ty, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

/// `T` in `name<T>`.
fn argument_of<'a>(ty: &'a Type, name: &str) -> Option<&'a Type> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == name)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}

/// Turns `Cow<'a, str>` into `Cow<'static, str>`, and finds what cannot be decoded.
struct MakeStatic(Result<()>);

impl VisitMut for MakeStatic {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", lifetime.span());
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        let message = match ty {
            Type::Reference(_) => {
                "a reference cannot be decoded here; use an owned type such as `String`"
            }
            Type::ImplTrait(_) => {
                "a tool has one schema, so it cannot be generic; name a concrete type"
            }
            _ => return visit_mut::visit_type_mut(self, ty),
        };
        self.0 = Err(Error::new_spanned(ty, message));
    }
}
