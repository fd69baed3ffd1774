//! One holder at a time, and the next finds what the last has left.

use futures_util::future::join_all;

use super::support::{Cashier, kind, numbered, records, write};
use crate::sim::{Answer, Simulator};
use crate::{Agent, ErrorKind, Store, StoredSession};

pub(super) async fn a_lease_excludes_others_until_it_is_released(store: &dyn Store) {
    let mut lease = store.lease("a").await.unwrap();
    lease.append(0, &numbered(0..1)).await.unwrap();
    assert_eq!(kind(store.lease("a").await), Some(ErrorKind::Busy));
    assert_eq!(kind(store.delete("a").await), Some(ErrorKind::Busy));
    assert_eq!(records(store, "a").await, numbered(0..1));
    write(store, "b", 0, &numbered(0..1)).await;

    lease.release().await.unwrap();
    write(store, "a", 1, &numbered(1..2)).await;
    assert_eq!(records(store, "a").await, numbered(0..2));
}

pub(super) async fn one_of_many_simultaneous_openers_gets_the_lease(store: &dyn Store) {
    for round in 0..20 {
        let results = join_all((0..8).map(|_| store.lease("a"))).await;
        let (granted, refused): (Vec<_>, Vec<_>) = results.into_iter().partition(Result::is_ok);
        let refused: Vec<_> = refused.into_iter().map(kind).collect();
        assert_eq!(refused, [Some(ErrorKind::Busy); 7]);
        for mut lease in granted.into_iter().flatten() {
            lease.append(round, &numbered(round..round + 1)).await.unwrap();
            lease.release().await.unwrap();
        }
    }
    assert_eq!(records(store, "a").await, numbered(0..20));
}

pub(super) async fn a_second_opener_is_refused_before_any_request(store: &dyn Store) {
    let sim = Simulator::start([Answer::text("Hello.")]);
    let mut first = Cashier.open(&sim.client(), store, "a").await.unwrap();
    assert_eq!(kind(Cashier.open(&sim.client(), store, "a").await), Some(ErrorKind::Busy));
    assert!(sim.requests().is_empty());

    first.ask("Hi.").await.unwrap();
    assert_eq!(StoredSession::read(store, "a").await.unwrap().transcript().len(), 2);
    first.close().await.unwrap();
    assert_eq!(Cashier.open(&sim.client(), store, "a").await.unwrap().transcript().len(), 2);
}

pub(super) async fn a_dropped_session_keeps_its_queued_changes_and_frees_its_lease(
    store: &dyn Store,
) {
    let sim = Simulator::start([]);
    Cashier.open(&sim.client(), store, "a").await.unwrap().set_effort(Cashier::EFFORT.low);
    // Each try waits a little, but all of them together are far shorter than a lease.
    for _ in 0..20 {
        if let Ok(chat) = Cashier.resume(&sim.client(), store, "a").await {
            return assert_eq!(chat.effort(), Some(Cashier::EFFORT.low));
        }
    }
    panic!("the session stayed busy");
}

pub(super) async fn an_approval_outlasts_the_session_that_asked_for_it(store: &dyn Store) {
    let input = r#"{"z":1.0,"a":{"y":1e3,"b":2}}"#;
    let unknown = Answer::block(format!(r#"{{"type":"future_result","value":{input}}}"#));
    let sim = Simulator::start([unknown.and(Answer::call("refund", "{}")), Answer::text("Paid.")]);
    let client = sim.client();
    let mut chat = Cashier.open(&client, store, "a").await.unwrap();
    assert_eq!(kind(chat.ask("Refund me.").await), Some(ErrorKind::ApprovalNeeded));
    let pending = chat.pending();
    chat.close().await.unwrap();

    let mut chat = Cashier.resume(&client, store, "a").await.unwrap();
    assert_eq!(chat.pending(), pending);
    chat.approve(pending[0].id()).await.unwrap();
    chat.close().await.unwrap();

    let mut chat = Cashier.resume(&client, store, "a").await.unwrap();
    assert_eq!(chat.proceed().await.unwrap().text(), "Paid.");
    let requests = sim.requests();
    assert_eq!(requests[1].tool_results()[0].text(), "refunded");
    assert!(requests[1].extends(&requests[0]) && requests[1].body().contains(input));
}
