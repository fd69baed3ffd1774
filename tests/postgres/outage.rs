//! The server stops and comes back. `.ci/postgres` runs these tests last, one at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, Store, StoredSession};
use tokio::sync::{Barrier, Semaphore};

use crate::cluster::Cashier;
use crate::cluster::{Schema, pg_ctl};
use crate::support::{kind, numbered, records, write};

const HELD: &str = "indelible_sessions WHERE fence IS NOT NULL";

#[agent(model = "claude-opus-5-5", system = "You pay.", tools(self.pay))]
#[derive(Clone)]
struct Payer {
    /// Is passed once every call has begun.
    begun: Arc<Barrier>,
    may_finish: Arc<Semaphore>,
    paid: Arc<AtomicUsize>,
}

impl Payer {
    /// Pays the bill.
    #[tool]
    async fn pay(&self) -> &'static str {
        self.begun.wait().await;
        drop(self.may_finish.acquire().await);
        self.paid.fetch_add(1, SeqCst);
        "PAID"
    }
}

#[tokio::test]
#[ignore = "stops the server"]
async fn a_hundred_busy_turns_ride_out_a_restart() {
    let sim = Simulator::with(|request| match request.tool_results().first() {
        None => Answer::call("pay", "{}"),
        Some(result) => Answer::text(result.text()),
    });
    let client = sim.client();
    // The second mode is a crash.
    for mode in ["fast", "immediate"] {
        let schema = Schema::new().await;
        let store = schema.store().await;
        let (begun, may_finish) = (Arc::new(Barrier::new(101)), Arc::new(Semaphore::new(0)));
        let payer = Payer { begun, may_finish, paid: Arc::default() };
        let idle = Cashier.open(&client, &store, "idle").await.unwrap();

        let turns = join_all((0..100).map(async |n| {
            let mut chat = payer.clone().open(&client, &store, &n.to_string()).await.unwrap();
            assert_eq!(chat.ask("Pay.").await.unwrap().text(), "PAID");
            chat.close().await.unwrap();
        }));
        let outage = async {
            payer.begun.wait().await;
            pg_ctl(&["stop", "--mode", mode]);
            payer.may_finish.add_permits(100);
            let restart = async {
                tokio::time::sleep(Duration::from_millis(350)).await;
                // The sessions keep trying while the server starts.
                tokio::task::spawn_blocking(|| pg_ctl(&["start"])).await.unwrap();
            };
            let (closed, opened, read, listed, ()) = tokio::join!(
                idle.close(),
                Cashier.open(&client, &store, "new"),
                StoredSession::read(&store, "0"),
                store.list(),
                restart
            );
            closed.and(read).and(listed).and(opened).unwrap().close().await.unwrap();
        };
        tokio::join!(turns, outage);

        assert_eq!(payer.paid.load(SeqCst), 100);
        assert_eq!(Schema::named(schema.name).await.count(HELD).await, 0);
        for n in 0..100 {
            let stored = StoredSession::read(&store, &n.to_string()).await.unwrap();
            assert_eq!((stored.transcript().len(), stored.is_idle()), (4, true));
        }
    }
}

#[tokio::test]
#[ignore = "stops the server"]
async fn an_outage_that_outlasts_the_lease_fails_the_turn_and_loses_nothing() {
    let (schema, sim) = (Schema::new().await, Simulator::with(|_| Answer::text("Hello.")));
    let (client, patient) = (sim.client(), schema.store().await);
    let store = patient.clone().lease_time(Duration::from_millis(500));
    let mut kept = Cashier.open(&client, &store, "kept").await.unwrap();
    let closed = Cashier.open(&client, &store, "closed").await.unwrap();

    pg_ctl(&["stop", "--mode", "fast"]);
    let failures = (kept.ask("Hi.").await, closed.close().await, store.lease("new").await);
    pg_ctl(&["start"]);
    let error = failures.0.unwrap_err();
    assert!(error.kind() == ErrorKind::Store && error.is_retryable(), "{error}");
    assert_eq!([kind(failures.1), kind(failures.2)], [Some(ErrorKind::Store); 2]);
    assert!(sim.requests().is_empty());

    // A lease that nobody took is renewed again, and one that was not released has run out.
    let schema = Schema::named(schema.name).await;
    schema.await_count("indelible_sessions WHERE id = 'kept' AND expires > now()", 1).await;
    assert_eq!(kept.proceed().await.unwrap().text(), "Hello.");
    Cashier.resume(&client, &patient, "closed").await.unwrap();
}

#[tokio::test]
#[ignore = "stops the server"]
async fn a_read_that_is_interrupted_shows_each_record_once() {
    let schema = Schema::new().await;
    let store = schema.store().await;
    // More than the buffers between the server and the visitor hold.
    let padded = |record: Vec<u8>| [record, vec![b'x'; 100_000]].concat();
    let written: Vec<_> = numbered(0..500).into_iter().map(padded).collect();
    write(&store, "a", 0, &written).await;

    let mut seen = Vec::new();
    let mut visit = |record: &[u8]| {
        if seen.is_empty() {
            pg_ctl(&["restart", "--mode", "immediate"]);
        }
        seen.push(record.to_vec());
        Ok(())
    };
    store.read("a", &mut visit).await.unwrap();
    assert!(seen == written && records(&store, "a").await == written);
}
