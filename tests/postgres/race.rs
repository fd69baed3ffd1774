//! Four worker processes and fifty sessions. One worker is killed, and one is stopped.

use std::env;
use std::io::{Read, Write, stdin};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{Error, ErrorKind, PostgresStore, Store, StoredSession};
use tempfile::TempDir;

use crate::cluster::Schema;
use crate::support::records;
use crate::workload::{self, Audit, Process, Till, parents_client, signal};

const SESSIONS: usize = 50;
const TURNS: usize = 3;

#[tokio::test]
async fn racing_workers_finish_every_session_and_fork_none() {
    if let Some(client) = parents_client() {
        return work(&client).await;
    }
    let (schema, ledgers) = (Schema::new().await, TempDir::new().unwrap());
    let sim = Simulator::with(workload::script);
    let mut workers = ["KILL", "STOP", "", ""].map(|fate| {
        let variables = [
            ("INDELIBLE_TEST_SIMULATOR", &*sim.url()),
            ("URL", &schema.url()),
            ("LEDGERS", ledgers.path().to_str().unwrap()),
            ("FATE", fate),
        ];
        workload::spawn("race::racing_workers_finish_every_session_and_fork_none", &variables)
    });
    workers.iter_mut().for_each(|worker| worker.await_signals(1));
    for worker in &mut workers {
        worker.0.stdin.take().unwrap().write_all(b"\n").unwrap();
    }

    let [killed, stopped, healthy @ ..] = &mut workers;
    for worker in healthy {
        finish(worker);
    }
    assert_eq!(killed.0.wait().unwrap().code(), None, "it was to die of a signal");

    // The stopped worker wakes in the middle of a call, in a session that has moved on.
    let store = schema.store().await;
    let before = journals(&store).await;
    send("CONT", stopped.0.id());
    assert!(finish(stopped).contains("LeaseLost"));
    assert!(journals(&store).await == before, "a worker wrote without its lease");

    let (ids, mut audit) = (store.list().await.unwrap(), Audit::default());
    assert_eq!(ids.len(), SESSIONS);
    for id in ids {
        let stored = StoredSession::read(&store, &id).await.unwrap();
        assert_eq!((stored.transcript().turns(), stored.is_idle()), (TURNS, true));
        audit.check(stored.transcript(), &ledgers.path().join(id));
    }
    println!("{audit:?}, {} requests", sim.stats().requests());
    assert!(audit.unknown_outcomes >= 2, "each of the two was inside a call");
    assert_eq!(sim.stats().thinking_lost(), 0);
}

/// Waits for a worker to succeed, and returns what it printed.
fn finish(worker: &mut Process) -> String {
    let mut output = String::new();
    worker.0.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    assert!(worker.0.wait().unwrap().success(), "{output}");
    output
}

async fn journals(store: &PostgresStore) -> Vec<Vec<Vec<u8>>> {
    let ids = store.list().await.unwrap();
    stream::iter(&ids).then(|id| records(store, id)).collect().await
}

fn send(signal: &str, process: u32) {
    let kill = format!("kill -s {signal} {process}");
    assert!(Command::new("/bin/sh").args(["-c", &kill]).status().unwrap().success());
}

/// A worker. It takes one turn at a time wherever it can, until it has seen every session finished.
async fn work(client: &Client) {
    let store = PostgresStore::connect(&env::var("URL").unwrap()).await.unwrap();
    let store = store.lease_time(Duration::from_secs(2)).max_connections(3);
    signal();
    stdin().read_line(&mut String::new()).unwrap();

    let mut unfinished: Vec<_> = (0..SESSIONS).map(|n| format!("session-{n}")).collect();
    while !unfinished.is_empty() {
        fastrand::shuffle(&mut unfinished);
        let tries =
            stream::iter(unfinished).map(async |id| match advance(client, &store, &id).await {
                Ok(finished) => (!finished).then_some(id),
                // A worker that was stopped for long also finds that its waits have timed out.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::Busy | ErrorKind::LeaseLost | ErrorKind::Store
                    ) =>
                {
                    println!("{:?}", error.kind());
                    Some(id)
                }
                Err(error) => panic!("{id}: {error}"),
            });
        unfinished = tries.buffer_unordered(4).filter_map(async |id| id).collect().await;
    }
}

/// Does a turn, unless the session is finished. Returns whether it was.
async fn advance(client: &Client, store: &PostgresStore, id: &str) -> Result<bool, Error> {
    let ledger = format!("{}/{id}", env::var("LEDGERS").unwrap());
    let till = Till { while_shipping: meet_fate, ..Till::new(ledger) };
    let mut chat = till.open(client, store, id).await?;
    let finished = chat.transcript().turns() == TURNS;
    if !finished {
        workload::turn(&mut chat, || ()).await?;
    }
    chat.close().await.map(|()| finished)
}

/// Strikes inside a call, while the worker's other sessions are wherever they happen to be.
fn meet_fate() {
    static SHIPMENTS: AtomicUsize = AtomicUsize::new(0);
    let fate = env::var("FATE").unwrap();
    if SHIPMENTS.fetch_add(1, SeqCst) == 5 && !fate.is_empty() {
        send(&fate, std::process::id());
    }
}
