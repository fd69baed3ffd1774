//! Appending to a store in a way that a dropped future cannot tear.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

use super::record;
use super::store::{Lease, Store, check_id};
use crate::error::{Error, ErrorKind};
use crate::turn::Fact;

/// A session that was just dropped may still be finishing a write, so an opener waits this long,
/// in milliseconds, before it calls the session busy.
const BUSY_WAITS: [u64; 5] = [2, 10, 40, 100, 250];

#[derive(Debug)]
pub(crate) struct Journal {
    /// A write runs as a task of its own and holds this until the store has answered.
    shared: Arc<Mutex<Writer>>,
    /// Records that have not been handed to a write yet.
    queued: Vec<Vec<u8>>,
    /// Whether anything may be short of the store.
    behind: bool,
}

struct Writer {
    lease: Box<dyn Lease>,
    stored: u64,
    unconfirmed: Vec<Vec<u8>>,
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

    /// Continues a journal that has `stored` records, or starts one.
    pub fn new(lease: Box<dyn Lease>, stored: u64) -> Self {
        let queued = Vec::from_iter((stored == 0).then(record::header));
        let writer = Writer { lease, stored, unconfirmed: Vec::new() };
        Self { shared: Arc::new(Mutex::new(writer)), behind: !queued.is_empty(), queued }
    }

    pub fn queue(&mut self, facts: impl IntoIterator<Item = Fact>) {
        self.queued.extend(facts.into_iter().map(|fact| record::encode(&fact)));
        self.behind |= !self.queued.is_empty();
    }

    pub fn is_behind(&self) -> bool {
        self.behind
    }

    /// Returns once everything that was queued is durable.
    pub async fn flush(&mut self) -> Result<(), Error> {
        if !self.behind {
            return Ok(());
        }
        let mut writer = Arc::clone(&self.shared).lock_owned().await;
        writer.unconfirmed.append(&mut self.queued);
        let written = tokio::spawn(async move { writer.write().await }).await;
        written.map_err(|error| {
            Error::new(ErrorKind::Store, format!("the store failed: {error}")).with_source(error)
        })??;
        self.behind = false;
        Ok(())
    }

    pub async fn close(mut self) -> Result<(), Error> {
        self.flush().await?;
        let shared = Arc::clone(&self.shared);
        drop(self);
        match Arc::into_inner(shared) {
            Some(writer) => writer.into_inner().lease.release().await,
            None => Ok(()),
        }
    }
}

/// What a dropped turn had learnt, such as a tool's result, is still worth storing.
impl Drop for Journal {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) =
            (self.queued.is_empty(), tokio::runtime::Handle::try_current())
        {
            let (shared, mut queued) = (Arc::clone(&self.shared), std::mem::take(&mut self.queued));
            runtime.spawn(async move {
                let mut writer = shared.lock().await;
                writer.unconfirmed.append(&mut queued);
                if let Err(error) = writer.write().await {
                    tracing::warn!(%error, "a dropped session's last records were not stored");
                }
            });
        }
    }
}

impl Writer {
    async fn write(&mut self) -> Result<(), Error> {
        if !self.unconfirmed.is_empty() {
            self.lease.append(self.stored, &self.unconfirmed).await?;
            self.stored += self.unconfirmed.len() as u64;
            self.unconfirmed.clear();
        }
        Ok(())
    }
}

impl std::fmt::Debug for Writer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Writer").field("stored", &self.stored).finish_non_exhaustive()
    }
}
