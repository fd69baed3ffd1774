//! The macros of Indelible. Depend on `indelible`, which re-exports and documents them.
//!
//! Each macro runs in three stages. `parse` reads all that it can and keeps the user's tokens,
//! `check` rejects what those tokens alone rule out, and `expand` emits data and calls into the
//! runtime. Expansion runs after an error too, so that one mistake gives one error.

mod agent;
mod errors;
mod flags;
mod syntax;
mod tool;
mod toolset;

use proc_macro::TokenStream;

/// Declares a struct as an agent.
#[proc_macro_attribute]
pub fn agent(keys: TokenStream, item: TokenStream) -> TokenStream {
    agent::attribute(keys.into(), item.into()).into()
}

/// Declares an unnamed agent, as an expression.
#[proc_macro]
pub fn session(keys: TokenStream) -> TokenStream {
    agent::expression(keys.into()).into()
}

/// Makes a `&self` method or a free function a tool that agents can list.
#[proc_macro_attribute]
pub fn tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    tool::attribute(keys.into(), item.into()).into()
}

/// Makes the tools in an `impl` a set.
#[proc_macro_attribute]
pub fn toolset(keys: TokenStream, item: TokenStream) -> TokenStream {
    toolset::attribute(keys.into(), item.into()).into()
}
