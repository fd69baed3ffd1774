//! A store that fails, at each write of a turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{BoxFuture, Error, ErrorKind, FileStore, Lease, Store, StoredSession, Visit};
use tokio::time::sleep;

use crate::harness::{Clerk, Disk, last, messages, obliging};
use crate::support::kind;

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
async fn a_session_given_up_while_the_store_is_down_loses_nothing_once_that_is_back() {
    for (closes, leaks) in [(true, 0), (true, 1), (true, usize::MAX), (false, 0), (false, 2)] {
        for appends in 0..WRITES.len() {
            let (disk, sim, clerk) = (Disk::new(), obliging(), Clerk::default());
            let store = Failing::new(&disk, leaks);
            let mut chat = clerk.clone().open(&sim.client(), &store, "a").await.unwrap();
            store.allow(appends);
            chat.ask("Call track").await.unwrap_err();
            if closes {
                let error = chat.close().await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Store);
                assert!(error.to_string().ends_with("in the background for a minute"), "{error}");
            } else {
                drop(chat);
                sleep(Duration::from_millis(30)).await;
            }

            store.allow(usize::MAX);
            let mut chat = clerk.clone().resume(&sim.client(), &*disk, "a").await.unwrap();
            assert_eq!(chat.proceed().await.unwrap().text(), "Done.", "write {appends}");
            assert_eq!((sim.requests().len(), clerk.ran()), (2, vec!["track"]), "write {appends}");
            assert!(last(&sim).tool_results()[0].text().starts_with("größe"), "write {appends}");
            assert_eq!(chat.usage().requests(), 2);
        }
    }
}

#[tokio::test]
async fn a_store_that_stays_down_is_given_up_on_after_a_minute_as_if_by_a_crash() {
    let (disk, sim, clerk) = (Disk::new(), obliging(), Clerk::default());
    let store = Failing::new(&disk, 0);
    let mut chat = clerk.clone().open(&sim.client(), &store, "gone").await.unwrap();
    store.allow(2);
    chat.ask("Call email").await.unwrap_err();
    tokio::time::pause();
    chat.close().await.unwrap_err();
    sleep(Duration::from_secs(58)).await;
    assert_eq!(kind(disk.lease("gone").await), Some(ErrorKind::Busy));
    sleep(Duration::from_secs(6)).await;
    tokio::time::resume();

    clerk.clone().resume(&sim.client(), &*disk, "gone").await.unwrap().proceed().await.unwrap();
    assert!(last(&sim).tool_results()[0].text().contains("outcome is unknown"));
    assert_eq!(clerk.ran(), ["email"]);
}

/// A session whose `approve` has failed, with the id of the call.
async fn approved_in_vain(sim: &Simulator, store: &Failing) -> (Session<Clerk>, String) {
    let mut chat = Clerk::default().open(&sim.client(), store, "a").await.unwrap();
    chat.ask("Call refund").await.unwrap_err();
    let id = chat.pending()[0].id().to_owned();
    store.allow(0);
    let error = chat.approve(&id).await.unwrap_err();
    assert_eq!(error.to_string(), "no space left; the decision stands, and `save()` stores it");
    (chat, id)
}

#[tokio::test]
async fn an_approval_that_was_not_stored_stands_and_runs_nothing_until_it_is() {
    for reopens in [false, true] {
        let (disk, sim) = (Disk::new(), obliging());
        let store = Failing::new(&disk, 0);
        let (mut chat, _) = approved_in_vain(&sim, &store).await;
        let clerk = chat.agent().clone();
        assert_eq!(kind(chat.proceed().await), Some(ErrorKind::Store));
        assert_eq!((chat.pending().len(), clerk.ran().len()), (0, 0));

        store.allow(usize::MAX);
        if reopens {
            chat.close().await.unwrap();
            chat = clerk.clone().resume(&sim.client(), &store, "a").await.unwrap();
        }
        chat.proceed().await.unwrap();
        assert_eq!(clerk.ran(), ["refund"]);
    }
}

#[tokio::test]
async fn an_approval_that_was_not_stored_is_taken_back_by_a_denial() {
    let (disk, sim) = (Disk::new(), obliging());
    let store = Failing::new(&disk, 0);
    let (mut chat, id) = approved_in_vain(&sim, &store).await;
    assert_eq!(kind(chat.deny(&id, "No.").await), Some(ErrorKind::Store));
    store.allow(usize::MAX);
    chat.proceed().await.unwrap();
    assert!(chat.agent().ran().is_empty() && last(&sim).tool_results()[0].is_error());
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
