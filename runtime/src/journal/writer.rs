//! Appending to a store in a way that a dropped future cannot tear.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::mail::{Deliver, Mail};
use super::reader::JournalEnd;
use super::record::{Cursor, is_checkpoint};
use super::store::{Lease, Store, check_id};
use super::summary::Summary;
use crate::error::{Error, ErrorKind};
use crate::state::{Fact, State};

/// A session that was just dropped may still be finishing a write, so an opener waits this long,
/// in milliseconds, before it calls the session busy.
const BUSY_WAITS: [u64; 5] = [2, 10, 40, 100, 250];

#[derive(Debug)]
pub(crate) struct Journal {
    id: String,
    /// A write runs as a task of its own and holds this until the store has answered.
    shared: Arc<Mutex<Writer>>,
    /// Records that have not been handed to a write yet.
    queued: Vec<Vec<u8>>,
    /// Stands behind the last record that was queued.
    cursor: Cursor,
    /// Why a fact could not be encoded. Later facts build on it, so none of them is stored.
    broken: Option<Error>,
    runtime: Handle,
    /// The task that collects letters. It does not keep the lease.
    listener: JoinSet<()>,
}

struct Writer {
    lease: Box<dyn Lease>,
    stored: u64,
    unconfirmed: Vec<Vec<u8>>,
    /// The number of a stored checkpoint that the store has not been asked to mark yet.
    unmarked: Option<u64>,
    mail: Option<Mail>,
}

impl Journal {
    pub async fn lease(store: &dyn Store, id: &str) -> Result<Box<dyn Lease>, Error> {
        check_id(id)?;
        for wait in BUSY_WAITS {
            match store.lease(id).await {
                Err(error) if error.kind() == ErrorKind::Busy => {
                    tokio::time::sleep(Duration::from_millis(wait)).await;
                }
                result => return result,
            }
        }
        store.lease(id).await
    }

    /// Continues a journal at its `end`. Nothing is written until a fact is queued.
    pub fn new(id: &str, lease: Box<dyn Lease>, end: JournalEnd) -> Self {
        let JournalEnd { cursor, unmarked } = end;
        let writer = Writer {
            lease,
            stored: cursor.records(),
            unconfirmed: Vec::new(),
            unmarked,
            mail: None,
        };
        Self {
            id: id.to_owned(),
            shared: Arc::new(Mutex::new(writer)),
            queued: Vec::new(),
            cursor,
            broken: None,
            runtime: Handle::current(),
            listener: JoinSet::new(),
        }
    }

    /// From here on, each letter that the stored `state` has not dealt with is delivered, once.
    pub async fn listen(&mut self, state: &State, deliver: Deliver) {
        self.shared.lock().await.mail = Some(Mail::new(deliver, state.counts.letters.clone()));
        self.listener.spawn(listen(Arc::downgrade(&self.shared)));
    }

    /// Delivers the letters that wait, without waiting for the store to say so.
    pub async fn collect(&self) -> Result<(), Error> {
        self.shared.lock().await.collect().await
    }

    /// Encodes facts once, so that a write that is tried again repeats the same bytes. If one
    /// cannot be encoded, every write from then on stores what came before it and fails.
    pub fn queue(&mut self, facts: impl IntoIterator<Item = Fact>) {
        for fact in facts {
            if self.broken.is_none() {
                self.broken = self.cursor.write(&fact, &mut self.queued).err();
            }
        }
    }

    /// The runtime that it was opened on, which a session may be dropped outside of.
    pub fn runtime(&self) -> &Handle {
        &self.runtime
    }

    /// Returns once `facts` and all earlier ones are durable. They have led to `state`.
    pub async fn write(
        &mut self,
        facts: impl IntoIterator<Item = Fact>,
        state: &State,
    ) -> Result<(), Error> {
        self.queue(facts);
        let outcome = self.broken.is_none().then(|| Outcome {
            summary: Summary::of(&self.id, state, &self.cursor),
            letters: state.counts.letters.clone(),
        });
        let mut writer = Arc::clone(&self.shared).lock_owned().await;
        writer.unconfirmed.append(&mut self.queued);
        let written = tokio::spawn(async move { writer.write(outcome).await }).await;
        written.map_err(|error| {
            Error::new(ErrorKind::Store, format!("the store failed: {error}")).with_source(error)
        })??;
        self.broken.clone().map_or(Ok(()), Err)
    }

    /// Ends the lease. The last write must have returned.
    pub async fn release(mut self) -> Result<(), Error> {
        self.listener.shutdown().await;
        match Arc::into_inner(self.shared) {
            Some(writer) => writer.into_inner().lease.release().await,
            None => Ok(()),
        }
    }
}

/// What the records of a write come to.
struct Outcome {
    summary: Summary,
    /// The ids of the latest letters that they deal with.
    letters: Vec<u64>,
}

async fn listen(writer: Weak<Mutex<Writer>>) {
    while let Some(shared) = writer.upgrade() {
        let bell = shared.lock().await.lease.bell();
        drop(shared);
        bell.await;
        if let Some(shared) = writer.upgrade() {
            shared.lock().await.collect_for_now().await;
        }
    }
}

impl Writer {
    async fn collect(&mut self) -> Result<(), Error> {
        match &mut self.mail {
            Some(mail) => mail.collect(&mut *self.lease).await,
            None => Ok(()),
        }
    }

    /// After a failure, the lease's bell rings for whatever has not been seen.
    async fn collect_for_now(&mut self) {
        if let Err(error) = self.collect().await {
            tracing::warn!(%error, "a session's inbox was not read");
        }
    }

    async fn write(&mut self, outcome: Option<Outcome>) -> Result<(), Error> {
        if !self.unconfirmed.is_empty() {
            let (at, records) = (self.stored, &self.unconfirmed);
            match &outcome {
                Some(it) => self.lease.append_summarized(at, records, &it.summary).await?,
                None => self.lease.append(at, records).await?,
            }
            for record in self.unconfirmed.drain(..) {
                if is_checkpoint(&record) {
                    self.unmarked = Some(self.stored);
                }
                self.stored = self.stored.saturating_add(1);
            }
        }
        if let Some(number) = self.unmarked.take()
            && let Err(error) = self.lease.mark(number).await
        {
            tracing::warn!(%error, "a checkpoint was not marked, so the next opening reads more");
        }
        if let Some((mail, outcome)) = self.mail.as_mut().zip(outcome) {
            mail.settled = outcome.letters;
            if !mail.done().is_empty() {
                self.collect_for_now().await;
            }
        }
        Ok(())
    }
}

impl std::fmt::Debug for Writer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Writer").field("stored", &self.stored).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BoxFuture;
    use crate::api::Block;

    struct Collecting(std::sync::mpsc::Sender<Vec<u8>>);

    impl Lease for Collecting {
        fn append<'a>(
            &'a mut self,
            _: u64,
            records: &'a [Vec<u8>],
        ) -> BoxFuture<'a, Result<(), Error>> {
            records.iter().for_each(|record| self.0.send(record.clone()).unwrap());
            Box::pin(async { Ok(()) })
        }
    }

    /// The public API checks all JSON that it is given, so only a fact made by hand gets this far.
    #[tokio::test]
    async fn nothing_is_stored_from_a_fact_that_cannot_be_encoded_on() {
        let (sender, stored) = std::sync::mpsc::channel();
        let mut journal = Journal::new("a", Box::new(Collecting(sender)), JournalEnd::default());
        let reminder = |text: &str| Fact::Reminded(text.into());
        journal.queue([reminder("ahead"), Fact::Input(vec![Block::new("{")]), reminder("behind")]);
        for _ in 0..2 {
            let error = journal.write([reminder("later")], &State::default()).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Journal);
        }

        let stored: Vec<_> = stored.try_iter().collect();
        assert_eq!(stored.len(), 2);
        assert!(stored[1].starts_with(br#"{"reminded":"ahead","#));
    }
}
