//! A session and its store.

use super::agent::Agent;
use super::typed::Session;
use crate::error::{Error, ErrorKind};
use crate::journal::Store;
use crate::state::Drift;
use crate::turn::Change;

/// Storage.
impl<A: Agent> Session<A> {
    /// Makes a session in memory durable under a new `id`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Busy`] if the id is taken, [`ErrorKind::InvalidInput`] if the session is
    /// durable already, and the store's errors. The session then stays in memory.
    pub async fn persist(&mut self, store: &dyn Store, id: &str) -> Result<(), Error> {
        self.core.persist(store, id).await
    }

    /// Stores queued changes without waiting for a turn. In memory it does nothing.
    ///
    /// # Errors
    ///
    /// The store's. Nothing is lost, and the next save or turn tries again.
    pub async fn save(&mut self) -> Result<(), Error> {
        self.core.save().await
    }

    /// Saves, and returns once the lease has ended. A summary that is under way in the background
    /// is waited for and stored.
    ///
    /// Dropping a session does the same in the background, which a process that is about to exit
    /// should not rely on.
    ///
    /// # Errors
    ///
    /// The store's. After [`ErrorKind::Store`], what is left is tried again in the background for a
    /// minute, under the lease. Also the refusal of input that was steered in since the last turn.
    pub async fn close(mut self) -> Result<(), Error> {
        let refusal = self.core.drain_inbox().take_unsendable();
        if let Some(closing) = self.core.close() {
            let stopped = |_| {
                Error::new(
                    ErrorKind::Store,
                    "the session's runtime has shut down, or its store has panicked",
                )
            };
            closing.await.map_err(stopped)??;
        }
        refusal.map_or(Ok(()), Err)
    }

    /// Gives the session a label that a [`Query`](crate::Query) finds it by, in place of any with that
    /// `key`. An empty `value` removes it. It is stored like any queued change, and forks inherit it.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] for more than 16 labels, a key that is empty, has a `=` or exceeds 64
    /// bytes, a value of more than 256, or a control character.
    pub fn label(&mut self, key: &str, value: &str) -> Result<(), Error> {
        let profile = self.core.drain_inbox().state().profile.labelled(key, value)?;
        self.core.change(Change::Profile(profile.into()));
        Ok(())
    }

    /// The id that the session is stored under.
    #[must_use]
    pub fn id(&self) -> Option<&str> {
        self.core.id.as_deref()
    }

    /// How the running declaration differed, when the session was opened, from the one that last
    /// ran it. The stored prefix stays, and the next request appends the differences.
    #[must_use]
    pub fn drift(&self) -> &[Drift] {
        &self.core.drift
    }

    /// The size of the record, torn by a crash, that opening dropped from the end of the journal.
    /// What it was to record had not taken effect.
    #[must_use]
    pub fn torn_bytes(&self) -> Option<u64> {
        Some(self.core.torn).filter(|bytes| *bytes > 0)
    }
}
