//! What a tool can know about its own call.

/// The call that a tool is answering.
#[derive(Debug)]
pub struct Call {}
