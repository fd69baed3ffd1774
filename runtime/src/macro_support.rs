//! What generated code refers to. Nothing here is part of the public API.

pub use crate::agent::declaration::*;
pub use crate::agent::handles::{effort, mode, tool};
pub use crate::model::Level;
pub use crate::session::declared::{Declared, Dispatch, ToolFuture};
