//! Sessions that a tool starts.

use super::agent::Agent;
use super::call::Call;
use super::typed::Session;

impl Call {
    /// Starts a subagent in memory. It uses the same client, is cancelled with this call, and
    /// counts toward the usage and the cost cap of the calling session. One that is kept
    /// beyond a call that was cancelled stays cancelled.
    ///
    /// Once either session has read untrusted content, both are [tainted](Session::is_tainted).
    /// The caller's hooks do not apply to it. Its events reach the caller's turn as
    /// [`Subagent`](crate::Event::Subagent).
    #[must_use]
    pub fn start<A: Agent>(&self, agent: A) -> Session<A> {
        let mut session = agent.start(&self.client);
        session.core.belong_to(self);
        session
    }
}
