//! Binding a session to a journal: a stored one, or a new one.

use super::core::Core;
use super::{closing, lingering};
use crate::agent::declaration::OnDrift;
use crate::error::{Error, ErrorKind};
use crate::journal::{Journal, JournalEnd, Lease, Replay, Store};
use crate::state::Build;

impl Core {
    /// Takes over the stored session `id` in place of this new one.
    pub async fn attach(&mut self, store: &dyn Store, id: &str, create: bool) -> Result<(), Error> {
        self.machine.plan().check()?;
        let lease = lease(store, id).await?;
        let stored = Replay::latest(store, id).await?;
        self.torn = stored.torn;
        if stored.end.is_empty() {
            return match create {
                true => self.store_in(Journal::new(lease, stored.end), id).await,
                false => Err(not_found(id)),
            };
        }

        let running = Build::of(self.machine.plan());
        self.drift = stored.state.build.iter().flat_map(|build| build.drift_to(&running)).collect();
        if self.machine.plan().declaration.on_drift == OnDrift::Error && !self.drift.is_empty() {
            let drift: Vec<String> = self.drift.iter().map(ToString::to_string).collect();
            let message = format!(
                "since the session {id:?} last ran, {}; open it with that declaration, or declare \
                 `on_drift = append`",
                drift.join(", ")
            );
            return Err(Error::new(ErrorKind::Drift, message));
        }
        let stragglers = lingering::CALLS.find(&lingering::key(id, &stored.state));
        self.calls = stragglers.into_iter().next_back().unwrap_or_default();
        self.machine = self.machine.branch(stored.state, None);
        self.keep(Journal::new(lease, stored.end), id);
        // Whether a call waits for approval is for its tool to say, and format 1 stores no listing.
        if self.machine.has_unlisted_calls() {
            self.list_all().await;
        }
        Ok(())
    }

    pub async fn persist(&mut self, store: &dyn Store, id: &str) -> Result<(), Error> {
        if let Some(current) = &self.id {
            let message =
                format!("the session is stored as {current:?} already; persist a `fork()`");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let lease = lease(store, id).await?;
        let taken = format!("the id {id:?} is taken; choose another, or delete that session");
        store.read(id, &mut |_| Err(Error::new(ErrorKind::Busy, &taken))).await?;
        self.store_in(Journal::new(lease, JournalEnd::default()), id).await
    }

    /// Writes the whole state to a new journal.
    async fn store_in(&mut self, mut journal: Journal, id: &str) -> Result<(), Error> {
        let facts = self.screen_inbox().await.state().facts();
        journal.write(facts).await?;
        self.keep(journal, id);
        Ok(())
    }

    fn keep(&mut self, journal: Journal, id: &str) {
        (self.journal, self.id) = (Some(journal), Some(id.to_owned()));
        self.machine.make_durable();
    }
}

pub(super) fn not_found(id: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("the store has no session {id:?}; `open` creates one"))
}

/// A session that this process is still closing is not busy, only late.
async fn lease(store: &dyn Store, id: &str) -> Result<Box<dyn Lease>, Error> {
    match Journal::lease(store, id).await {
        Err(error) if error.kind() == ErrorKind::Busy => {
            closing::finished(id).await;
            store.lease(id).await
        }
        result => result,
    }
}
