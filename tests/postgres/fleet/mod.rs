//! Four workers serve 200 sessions that are reached only from outside. Workers are killed all the while,
//! and half-way the database crashes and stays away for longer than a lease lasts.

mod customer;
mod worker;

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::Simulator;
use indelible::{ErrorKind, PostgresStore, Query, Status, Store};
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use self::customer::{Customer, TOO_LATE};
use self::worker::{Clerk, LEASE_TIME};
use crate::cluster::{Schema, pg_ctl, pooled_url};
use crate::workload::{self, Process, parents_client};

const SESSIONS: usize = 200;
/// An order takes two requests, and each session gives two.
const HALF_WAY: u64 = 2 * SESSIONS as u64;
const DIRECT: &str = "fleet::every_message_takes_effect_once_through_kills_and_a_restart";

#[tokio::test]
#[ignore = "stops the server"]
async fn every_message_takes_effect_once_through_kills_and_a_restart() {
    match parents_client() {
        Some(client) => worker::work(&client).await,
        None => run(&Schema::new().await.url()).await,
    }
}

#[tokio::test]
#[ignore = "stops the server"]
async fn so_it_does_through_pgbouncer_in_transaction_mode() {
    run(&pooled_url().await).await;
}

async fn run(url: &str) {
    let (sim, ledger) = (Simulator::with(worker::script), NamedTempFile::new().unwrap());
    let (client, store) = (sim.client(), PostgresStore::connect(url).await.unwrap());
    let open =
        async |id: &str| Clerk { ledger: ledger.path().into() }.open(&client, &store, id).await;
    let mut customers = Vec::new();
    for id in (0..SESSIONS).map(|n| format!("session-{n}")) {
        open(&id).await.unwrap().close().await.unwrap();
        customers.push(Customer::new(&store, id));
    }

    let start = |fate| {
        let variables = [
            ("INDELIBLE_TEST_SIMULATOR", &*sim.url()),
            ("URL", url),
            ("LEDGER", ledger.path().to_str().unwrap()),
            ("FATE", fate),
        ];
        workload::spawn(DIRECT, &variables)
    };
    let visits = join_all(customers.iter_mut().enumerate().map(async |(n, customer)| {
        customer.order().await;
        customer.order().await;
        if n % 5 == 0 {
            customer.hang_up().await;
        }
    }));
    let settled = async {
        tokio::join!(visits, crash_half_way(&sim));
        for status in [Status::Running, Status::Interrupted].repeat(2) {
            while !Query::new().status(status).run(&store).await.unwrap().is_empty() {
                sleep(Duration::from_millis(50)).await;
            }
        }
    };
    let mut kills = 0;
    tokio::select! {
        ended = timeout(Duration::from_mins(5), settled) => ended.expect("a session is stuck"),
        () = keep_killing(&sim, start, &mut kills) => unreachable!(),
    }
    sleep(LEASE_TIME).await;

    let ledger = fs::read_to_string(ledger.path()).unwrap();
    let mut runs = HashMap::new();
    for (kind, id) in ledger.lines().map(|line| line.split_once(' ').unwrap()) {
        *runs.entry(id).or_default() += 1;
        assert!(kind == "repeatable" || runs[id] == 1, "{id} ran twice");
    }
    let (found, mut unknown) = (Query::new().limit(1000).run(&store).await.unwrap(), 0);
    for customer in &customers {
        let summary = found.iter().find(|it| it.id() == customer.id).unwrap();
        let expected = match customer.has_cancelled {
            true => (Status::Stopped, Some(ErrorKind::Cancelled)),
            false => (Status::Idle, None),
        };
        assert_eq!(((summary.status(), summary.stopped_by()), summary.turns()), (expected, 2));
        open(&customer.id).await.unwrap().close().await.unwrap();
        assert_eq!(store.letters(&customer.id).await.unwrap(), []);
        unknown += customer.audit(&runs).await;
    }
    let stats = sim.stats();
    println!(
        "{kills} kills, {unknown} calls with an unknown outcome, {} requests",
        stats.requests()
    );
    assert!(kills >= 5 && unknown >= 1);
    assert!(!sim.requests().iter().any(|request| request.body().contains(TOO_LATE)));
    assert_eq!((stats.mismatches(), stats.thinking_lost()), (0, 0));
}

async fn crash_half_way(sim: &Simulator) {
    while sim.stats().requests() < HALF_WAY {
        sleep(Duration::from_millis(20)).await;
    }
    spawn_blocking(|| pg_ctl(&["stop", "--mode", "immediate"])).await.unwrap();
    sleep(LEASE_TIME * 3 / 2).await;
    spawn_blocking(|| pg_ctl(&["start"])).await.unwrap();
}

/// Keeps four workers going, and kills one for every 50 requests or so. Some die inside a call by themselves.
async fn keep_killing(sim: &Simulator, start: impl Fn(&'static str) -> Process, kills: &mut usize) {
    let mut workers = [""; 4].map(&start);
    let mut next = 0;
    loop {
        sleep(Duration::from_millis(20)).await;
        for worker in &mut workers {
            if let Some(status) = worker.0.try_wait().unwrap() {
                assert_eq!(status.code(), Some(9), "a worker has failed");
                (*worker, *kills) = (start(""), *kills + 1);
            }
        }
        let requests = sim.stats().requests();
        if requests > next {
            workers[fastrand::usize(..4)] = start(if *kills % 4 == 0 { "doomed" } else { "" });
            (next, *kills) = (requests + fastrand::u64(20..80), *kills + 1);
        }
    }
}
