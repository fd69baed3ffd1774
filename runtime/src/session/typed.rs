//! A session together with its agent's type.

use std::fmt;
use std::sync::Arc;

use super::core::Core;

/// A conversation with agent `A` that can only grow.
///
/// Nothing here sets the system prompt, the tools or the history. Each reason to want that has a
/// method that appends instead. Those that return `()` are queued, and go out at the next place
/// where the API allows them.
///
/// Every future of a session is `Send` and may be dropped at any point.
pub struct Session<A> {
    pub(super) core: Box<Core>,
    pub(super) agent: Arc<A>,
}

impl<A> fmt::Debug for Session<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let machine = &self.core.machine;
        f.debug_struct("Session")
            .field("agent", &machine.plan().declaration.name)
            .field("id", &self.core.id)
            .field("messages", &machine.state().history.len())
            .finish_non_exhaustive()
    }
}
