//! A store that fails, at each write of a turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use indelible::prelude::*;
use indelible::{BoxFuture, Error, ErrorKind, FileStore, Lease, Store, StoredSession, Visit};

use crate::contract::kind;
use crate::harness::{Clerk, Disk, messages, obliging};

/// Files that take only so many appends.
#[derive(Clone)]
struct Failing {
    files: FileStore,
    left: Arc<AtomicUsize>,
    /// How many records of a failed append are stored all the same.
    leaks: usize,
}

impl Failing {
    fn new(disk: &Disk, leaks: usize) -> Self {
        Self { files: FileStore::clone(disk), left: Arc::new(usize::MAX.into()), leaks }
    }

    fn allow(&self, appends: usize) {
        self.left.store(appends, SeqCst);
    }
}

impl Store for Failing {
    fn lease<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Box<dyn Lease>, Error>> {
        Box::pin(async {
            Ok(Box::new(FailingLease(self.files.lease(id).await?, self.clone())) as _)
        })
    }

    fn read<'a>(&'a self, id: &'a str, visit: Visit<'a>) -> BoxFuture<'a, Result<u64, Error>> {
        self.files.read(id, visit)
    }

    fn list(&self) -> BoxFuture<'_, Result<Vec<String>, Error>> {
        self.files.list()
    }

    fn delete<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        self.files.delete(id)
    }
}

struct FailingLease(Box<dyn Lease>, Failing);

impl Lease for FailingLease {
    fn append<'a>(
        &'a mut self,
        at: u64,
        records: &'a [Vec<u8>],
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            if self.1.left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok() {
                return self.0.append(at, records).await;
            }
            self.0.append(at, &records[..records.len().min(self.1.leaks)]).await?;
            Err(Error::new(ErrorKind::Store, "no space left"))
        })
    }
}

/// For each write of a turn with one call: the requests and the runs that come ahead of it.
const WRITES: [(usize, usize); 4] = [(0, 0), (1, 0), (1, 1), (2, 1)];

#[tokio::test]
async fn a_failed_write_stops_the_turn_and_proceed_finishes_it_once_the_store_is_back() {
    for leaks in [0, 1, usize::MAX] {
        for (appends, effects) in WRITES.into_iter().enumerate() {
            let (disk, sim, clerk) = (Disk::new(), obliging(), Clerk::default());
            let store = Failing::new(&disk, leaks);
            let mut chat = clerk.clone().open(&sim.client(), &store, "a").await.unwrap();
            store.allow(appends);
            let error = chat.ask("Call email").await.unwrap_err();
            assert_eq!((error.kind(), error.message()), (ErrorKind::Store, "no space left"));
            assert_eq!(kind(chat.proceed().await), Some(ErrorKind::Store));
            assert_eq!((sim.requests().len(), clerk.ran().len()), effects, "write {appends}");

            store.allow(usize::MAX);
            assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
            assert_eq!((sim.requests().len(), clerk.ran().len()), (2, 1), "write {appends}");
            let stored = StoredSession::read(&store, "a").await.unwrap();
            assert_eq!(messages(stored.transcript()), messages(chat.transcript()));
            assert_eq!(stored.usage(), chat.usage());
        }
    }
}

#[tokio::test]
async fn a_session_given_up_after_a_failed_write_resumes_without_repeating_a_call() {
    for leaks in [0, 1, 2, usize::MAX] {
        for appends in 0..WRITES.len() {
            let (disk, sim, clerk) = (Disk::new(), obliging(), Clerk::default());
            let store = Failing::new(&disk, leaks);
            let mut chat = clerk.clone().open(&sim.client(), &store, "a").await.unwrap();
            store.allow(appends);
            chat.ask("Call email").await.unwrap_err();
            assert_eq!(kind(chat.close().await), Some(ErrorKind::Store));

            let mut chat = clerk.clone().resume(&sim.client(), &*disk, "a").await.unwrap();
            if chat.is_idle() { chat.ask("Well?") } else { chat.proceed() }.await.unwrap();
            assert!(clerk.ran().len() <= 1, "write {appends} with {leaks} stored");
        }
    }
}

#[tokio::test]
async fn an_approval_that_was_not_stored_runs_nothing() {
    let (disk, sim, clerk) = (Disk::new(), obliging(), Clerk::default());
    let store = Failing::new(&disk, 0);
    let mut chat = clerk.clone().open(&sim.client(), &store, "a").await.unwrap();
    chat.ask("Call refund").await.unwrap_err();
    store.allow(0);
    assert_eq!(kind(chat.approve(chat.pending()[0].clone().id()).await), Some(ErrorKind::Store));
    assert_eq!(kind(chat.proceed().await), Some(ErrorKind::Store));
    assert!(clerk.ran().is_empty());
}

#[tokio::test]
async fn a_failed_persist_leaves_the_session_in_memory() {
    let (disk, sim) = (Disk::new(), obliging());
    let store = Failing::new(&disk, 0);
    let mut chat = Clerk::default().start(&sim.client());
    store.allow(0);
    assert_eq!(kind(chat.persist(&store, "a").await), Some(ErrorKind::Store));
    chat.ask("Hi.").await.unwrap();

    store.allow(usize::MAX);
    chat.persist(&store, "a").await.unwrap();
    assert_eq!(StoredSession::read(&store, "a").await.unwrap().transcript().turns(), 1);
}
