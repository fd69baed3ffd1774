//! Sessions that a tool starts.

use std::sync::Arc;

use super::agent::Agent;
use super::call::Call;
use super::typed::Session;

impl Call {
    /// Starts a subagent in memory. It uses the same client, is cancelled with this call, and
    /// counts toward the usage and the cost cap of the calling session. One that is kept
    /// beyond a call that was cancelled stays cancelled.
    #[must_use]
    pub fn start<A: Agent>(&self, agent: A) -> Session<A> {
        let mut session = agent.start(&self.client);
        session.core.belong_to(Arc::clone(&self.meter), self.cancel.clone());
        session
    }
}
