//! Leases that are renewed, run out and are taken over.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, Store};

use crate::cluster::Schema;
use crate::support::{kind, numbered, records, records_from_mark, write};

#[tokio::test]
async fn a_lease_is_renewed_while_nothing_is_written() {
    let schema = Schema::new().await;
    let store = schema.store().await.lease_time(Duration::from_millis(300));
    let _lease = store.lease("a").await.unwrap();
    for _ in 0..3 {
        schema.run("UPDATE indelible_sessions SET expires = '-infinity'").await;
        schema.await_count("indelible_sessions WHERE isfinite(expires)", 1).await;
    }
}

#[tokio::test]
async fn a_lease_that_ran_out_holds_until_it_is_taken() {
    let schema = Schema::new().await;
    let store = schema.store().await;
    let mut lease = store.lease("a").await.unwrap();
    schema.expire_leases().await;
    lease.append(0, &numbered(0..1)).await.unwrap();
    assert_eq!(kind(store.lease("a").await), Some(ErrorKind::Busy));
}

#[tokio::test]
async fn a_holder_that_was_overtaken_can_neither_append_nor_release() {
    let schema = Schema::new().await;
    let store = schema.store().await;
    let mut old = store.lease("a").await.unwrap();
    old.append(0, &numbered(0..1)).await.unwrap();
    schema.expire_leases().await;

    let mut new = store.lease("a").await.unwrap();
    assert_eq!(kind(old.append(1, &numbered(7..9)).await), Some(ErrorKind::LeaseLost));
    old.release().await.unwrap();
    assert_eq!(kind(store.lease("a").await), Some(ErrorKind::Busy));
    new.append(1, &numbered(1..2)).await.unwrap();
    assert_eq!(records(&store, "a").await, numbered(0..2));
}

#[tokio::test]
async fn a_lost_lease_does_not_come_back_when_the_session_is_free_or_made_anew() {
    let schema = Schema::new().await;
    let store = schema.store().await;
    let mut old = store.lease("a").await.unwrap();
    schema.expire_leases().await;
    write(&store, "a", 0, &numbered(0..1)).await;
    assert_eq!(kind(old.append(1, &numbered(7..8)).await), Some(ErrorKind::LeaseLost));

    store.delete("a").await.unwrap();
    let _new = store.lease("a").await.unwrap();
    assert_eq!(kind(old.append(0, &numbered(7..8)).await), Some(ErrorKind::LeaseLost));
    assert!(records(&store, "a").await.is_empty());
}

#[tokio::test]
async fn a_lease_on_a_session_that_was_never_written_leaves_no_row() {
    let schema = Schema::new().await;
    schema.store().await.lease("a").await.unwrap().release().await.unwrap();
    assert_eq!(schema.count("indelible_sessions").await, 0);
}

#[agent(model = "claude-opus-5-5", system = "You pay.", tools(self.pay(approve, idempotent)))]
#[derive(Clone, Default)]
struct Payer {
    paid: Arc<AtomicUsize>,
}

impl Payer {
    /// Pays the bill.
    #[tool]
    async fn pay(&self) {
        self.paid.fetch_add(1, SeqCst);
    }
}

#[tokio::test]
async fn a_worker_that_was_overtaken_starts_no_tool_and_sends_no_request() {
    let sim = Simulator::start([Answer::call("pay", "{}"), Answer::text("Paid.")]);
    let (schema, payer) = (Schema::new().await, Payer::default());
    let store = schema.store().await;
    let mut old = payer.clone().open(&sim.client(), &store, "a").await.unwrap();
    assert_eq!(kind(old.ask("Pay.").await), Some(ErrorKind::ApprovalNeeded));
    old.approve(old.pending()[0].clone().id()).await.unwrap();
    schema.expire_leases().await;

    let mut new = payer.clone().resume(&sim.client(), &store, "a").await.unwrap();
    assert_eq!(kind(old.proceed().await), Some(ErrorKind::LeaseLost));
    assert_eq!(kind(old.proceed().await), Some(ErrorKind::LeaseLost));
    assert_eq!((payer.paid.load(SeqCst), sim.requests().len()), (0, 1));

    assert_eq!(new.proceed().await.unwrap().text(), "Paid.");
    assert_eq!((payer.paid.load(SeqCst), sim.requests().len()), (1, 2));
}

#[tokio::test]
async fn a_holder_that_was_overtaken_cannot_mark() {
    let schema = Schema::new().await;
    let store = schema.store().await;
    let mut old = store.lease("a").await.unwrap();
    old.append(0, &numbered(0..2)).await.unwrap();
    schema.expire_leases().await;
    let _new = store.lease("a").await.unwrap();
    assert_eq!(kind(old.mark(1).await), Some(ErrorKind::LeaseLost));
    assert_eq!(records_from_mark(&store, "a").await, numbered(0..2));
}
