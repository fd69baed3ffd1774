//! Conversations from other harnesses, and for them.

use super::agent::Agent;
use super::typed::Session;
use crate::client::Client;
use crate::error::Error;
use crate::wire;

/// Import and export.
impl<A: Agent> Session<A> {
    /// A session in memory that continues the conversation in `json`: the body of a request, with the
    /// last reply appended to its `messages`.
    ///
    /// The body's `system` and `tools` become the prefix, and what `agent` declares is appended as after
    /// a [deploy](Self::drift). So its thinking stays valid. A bare list of messages gets the agent's
    /// own prefix, and loses its thinking.
    ///
    /// ```
    /// # use indelible::prelude::*;
    /// # #[agent(model = "claude-opus-5-5", system = "You help.")]
    /// # struct Support;
    /// # let client = Client::builder().base_url("http://127.0.0.1:1").api_key("none").build()?;
    /// let body = r#"{"system": "Be brief.", "messages": [
    ///     {"role": "user", "content": "Hi."},
    ///     {"role": "assistant", "content": "Hello."}
    /// ]}"#;
    /// let chat = Session::import(Support, &client, body)?;
    /// assert_eq!((chat.transcript().system(), chat.transcript().turns()), ("Be brief.", 1));
    /// # Ok::<(), indelible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) for what the API would reject, with its path, such
    /// as `messages.2.content.0`, and [`TooLarge`](crate::ErrorKind::TooLarge) if no request could carry it.
    pub fn import(agent: A, client: &Client, json: &str) -> Result<Self, Error> {
        let mut session = agent.start(client);
        let core = &mut *session.core;
        core.machine.plan().check()?;
        client.admit_size("the conversation", json.len())?;
        let state = wire::import(core.machine.plan(), json)?;
        core.drift = core.drift_from(&state);
        core.machine = core.machine.branch(state, None);
        core.machine.take_over();
        Ok(session)
    }

    /// The conversation as the body of a request, in the form that [`import`](Self::import) takes. It holds
    /// `model`, `system`, `tools`, the effort and the `messages` since the last compaction. Results and input
    /// that wait come last, unless the last reply is paused or none of its calls has started.
    #[must_use]
    pub fn export(&self) -> String {
        wire::export(self.core.machine.state(), self.model().id())
    }
}
