//! A session and its store.

use super::core::Core;
use super::cost_meter::CostMeter;
use super::{Agent, Session};
use crate::agent::declaration::OnDrift;
use crate::error::{Error, ErrorKind};
use crate::journal::{Journal, JournalEnd, Replay, Store};
use crate::turn::{Build, Drift};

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

    /// Saves, and returns once the lease has ended. Dropping a session does both in the
    /// background, which a process that is about to exit should not rely on.
    ///
    /// # Errors
    ///
    /// The store's.
    pub async fn close(mut self) -> Result<(), Error> {
        self.core.save().await?;
        match self.core.journal.take() {
            Some(journal) => journal.close().await,
            None => Ok(()),
        }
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

    pub(super) async fn attach(
        mut self,
        store: &dyn Store,
        id: &str,
        create: bool,
    ) -> Result<Self, Error> {
        self.core.attach(store, id, create).await?;
        Ok(self)
    }
}

impl Core {
    /// Takes over the stored session `id` in place of this new one.
    async fn attach(&mut self, store: &dyn Store, id: &str, create: bool) -> Result<(), Error> {
        self.machine.plan.check()?;
        let lease = Journal::lease(store, id).await?;
        let stored = Replay::latest(store, id).await?;
        self.torn = stored.torn;
        if stored.end.is_empty() {
            return match create {
                true => self.store_in(Journal::new(lease, stored.end), id).await,
                false => Err(not_found(id)),
            };
        }

        let running = Build::of(&self.machine.plan);
        self.drift = stored.state.build.iter().flat_map(|build| build.drift_to(&running)).collect();
        if self.machine.plan.declaration.on_drift == OnDrift::Error && !self.drift.is_empty() {
            let drift: Vec<String> = self.drift.iter().map(ToString::to_string).collect();
            let message = format!(
                "since the session {id:?} last ran, {}; open it with that declaration, or declare \
                 `on_drift = append`",
                drift.join(", ")
            );
            return Err(Error::new(ErrorKind::Drift, message));
        }
        self.cost_meter = CostMeter::new(&stored.state, None);
        self.machine = self.machine.branch(stored.state);
        self.keep(Journal::new(lease, stored.end), id);
        // Whether a call waits for approval is for its tool to say.
        if !self.machine.state.outbox.is_answered() {
            self.list().await;
        }
        Ok(())
    }

    async fn persist(&mut self, store: &dyn Store, id: &str) -> Result<(), Error> {
        if let Some(current) = &self.id {
            let message =
                format!("the session is stored as {current:?} already; persist a `fork()`");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let lease = Journal::lease(store, id).await?;
        let taken = format!("the id {id:?} is taken; choose another, or delete that session");
        store.read(id, &mut |_| Err(Error::new(ErrorKind::Busy, &taken))).await?;
        self.store_in(Journal::new(lease, JournalEnd::default()), id).await
    }

    /// Writes the whole state to a new journal.
    async fn store_in(&mut self, mut journal: Journal, id: &str) -> Result<(), Error> {
        journal.queue(self.drain_inbox().state.facts());
        journal.flush().await?;
        self.keep(journal, id);
        Ok(())
    }

    fn keep(&mut self, journal: Journal, id: &str) {
        (self.journal, self.id) = (Some(journal), Some(id.to_owned()));
        self.machine.unsaved = Some(Vec::new());
    }
}

pub(super) fn not_found(id: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("the store has no session {id:?}; `open` creates one"))
}
