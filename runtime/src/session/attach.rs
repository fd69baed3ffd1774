//! Binding a session to a journal: a stored one, or a new one.

use std::collections::HashSet;
use std::sync::Arc;

use super::core::Core;
use super::{closing, guard, lingering};
use crate::agent::declaration::OnDrift;
use crate::error::{Error, ErrorKind};
use crate::journal::{Journal, JournalEnd, Lease, Letter, Replay, Store, not_found};
use crate::state::{Build, Drift, State};
use crate::turn::{Change, Input};

impl Core {
    /// Takes over the stored session `id` in place of this new one.
    pub async fn attach(&mut self, store: &dyn Store, id: &str, create: bool) -> Result<(), Error> {
        self.machine.plan().check()?;
        let lease = lease(store, id).await?;
        let stored = Replay::latest(store, id).await?;
        self.torn = stored.torn;
        if stored.end.is_empty() {
            return match create {
                true => self.store_in(Journal::new(id, lease, stored.end), id).await,
                false => Err(not_found(id)),
            };
        }

        self.drift = self.drift_from(&stored.state);
        self.check_opens(id, &stored.state)?;
        let stragglers = lingering::CALLS.find(&lingering::key(id, &stored.state));
        self.calls = stragglers.into_iter().next_back().unwrap_or_default();
        self.machine = self.machine.branch(stored.state, None);
        self.keep(Journal::new(id, lease, stored.end), id).await;
        self.collect_letters().await?;
        // Whether a call waits for approval is for its tool to say, and format 1 stores no listing.
        if self.machine.has_unlisted_calls() {
            self.list_all().await;
        }
        self.report_holds();
        Ok(())
    }

    pub fn drift_from(&self, stored: &State) -> Vec<Drift> {
        let running = Build::of(self.machine.plan());
        stored.build.iter().flat_map(|build| build.drift_to(&running)).collect()
    }

    /// Fails if the running build is not to have the `stored` session, from which it has drifted.
    pub fn check_opens(&self, id: &str, stored: &State) -> Result<(), Error> {
        let declaration = self.machine.plan().declaration;
        let message = match stored.profile.agent.as_deref().zip(declaration.stored_name) {
            Some((theirs, ours)) if theirs != ours => {
                format!("the session {id:?} belongs to the agent `{theirs}`, and this is `{ours}`")
            }
            _ if declaration.on_drift == OnDrift::Error && !self.drift.is_empty() => {
                let drift: Vec<String> = self.drift.iter().map(ToString::to_string).collect();
                format!(
                    "since the session {id:?} last ran, {}; open it with that declaration, or declare \
                     `on_drift = append`",
                    drift.join(", ")
                )
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Drift, message))
    }

    /// A call may wait without a record of that: after a crash, a deploy, or in format 1. No query would
    /// show it, and its session would seem to have work due for ever.
    fn report_holds(&mut self) {
        let state = self.machine.state();
        let recorded: HashSet<String> = state.pending().map(|it| it.id().to_owned()).collect();
        let unreported = guard::pending(&self.machine).filter(|it| !recorded.contains(it.id()));
        self.machine.handle(Input::Unreported(unreported.collect()));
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
        self.store_in(Journal::new(id, lease, JournalEnd::default()), id).await
    }

    /// Writes the whole state to a new journal.
    async fn store_in(&mut self, mut journal: Journal, id: &str) -> Result<(), Error> {
        let state = self.screen_inbox().await.state();
        journal.write(state.facts(), state).await?;
        self.machine.note_snapshot();
        self.keep(journal, id).await;
        Ok(())
    }

    async fn keep(&mut self, mut journal: Journal, id: &str) {
        let inbox = Arc::clone(&self.inbox);
        let deliver = move |it: Letter| inbox.push(Change::Letter(it.id, Box::new(it.change)));
        journal.listen(self.machine.state(), Box::new(deliver)).await;
        (self.journal, self.id) = (Some(journal), Some(id.to_owned()));
        self.machine.make_durable();
    }

    /// Queues what any `Remote` has sent up to now. That may be a denial, so nothing is to run without it.
    pub async fn collect_letters(&self) -> Result<(), Error> {
        match &self.journal {
            Some(journal) => journal.collect().await,
            None => Ok(()),
        }
    }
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
