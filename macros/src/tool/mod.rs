//! `#[tool]`.

mod borrow;
mod check;
mod expand;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;

use crate::errors::Errors;
use parse::Function;

pub fn attribute(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut function = match syn::parse2::<Function>(item.clone()) {
        Ok(function) => function,
        Err(error) => {
            let message =
                "`#[tool]` goes on a function with a body: a `&self` method or a free function";
            let error = syn::Error::new(error.span(), message).into_compile_error();
            return quote!(#item #error);
        }
    };
    let mut errors = Errors::default();
    let tool = parse::parse(keys, &mut function, &mut errors);
    check::check(&tool, &function, &mut errors);
    let companion = expand::expand(&tool, &function, errors);
    quote!(#function #companion)
}
