//! Message Batches: gathering the requests of many sessions into one, and handing out its results.

mod collect;
mod submit;

use std::sync::Arc;

use super::Client;

impl Client {
    /// A client whose turns travel in Message Batches, at half the price. Each round can take up to a day.
    /// It shares everything else with this one.
    ///
    /// [`Event::Queued`](crate::Event::Queued) says that a request is in a batch and that this is stored. The
    /// session can then be closed, and [`proceed`](crate::Session::proceed) on any client collects the reply.
    ///
    /// ```
    /// use indelible::prelude::*;
    ///
    /// async fn submit<A: Agent>(agent: A, client: &Client, store: &dyn indelible::Store) -> Result<(), indelible::Error> {
    ///     let mut chat = agent.open(&client.batched(), store, "record-7").await?;
    ///     let mut events = chat.ask("Classify record 7.").stream();
    ///     while let Some(event) = events.next().await {
    ///         if let Event::Queued { .. } = event? {
    ///             break;
    ///         }
    ///     }
    ///     drop(events);
    ///     chat.close().await
    /// }
    /// ```
    #[must_use]
    pub fn batched(&self) -> Self {
        Self(Arc::clone(&self.0), true)
    }

    /// The same without batches. Nothing would store the place of a subagent's request in one.
    pub(crate) fn direct(&self) -> Self {
        Self(Arc::clone(&self.0), false)
    }

    pub(crate) fn is_batched(&self) -> bool {
        self.1
    }
}
