//! What the macros fill in: the declaration, tools, schemas and handles.

pub mod declaration;
pub(crate) mod handles;
mod json;
pub(crate) mod schema;
pub(crate) mod server;
