//! What the macros fill in: the declaration, tools, schemas and handles.

pub(crate) mod arguments;
pub(crate) mod check;
pub(crate) mod client_tool;
pub mod declaration;
pub(crate) mod handles;
pub(crate) mod instruction;
mod json;
pub(crate) mod plan;
pub(crate) mod result;
mod roster;
pub(crate) mod schema;
pub(crate) mod server;
pub(crate) mod tool;
