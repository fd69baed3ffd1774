//! Tools that Anthropic runs.

/// A tool that Anthropic runs.
#[derive(Clone, Copy, Debug)]
pub struct ServerTool {}
