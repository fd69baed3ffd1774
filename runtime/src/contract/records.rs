//! Records come back as they were stored.

use super::support::{Cashier, kind, numbered, records, write};
use crate::sim::Simulator;
use crate::{Agent, Error, ErrorKind, Store, StoredSession};

pub(super) async fn a_session_that_does_not_exist_has_no_records(store: &dyn Store) {
    assert!(store.list().await.unwrap().is_empty());
    assert!(records(store, "a").await.is_empty());
    store.delete("a").await.unwrap();

    let sim = Simulator::start([]);
    assert_eq!(kind(Cashier.resume(&sim.client(), store, "a").await), Some(ErrorKind::NotFound));
    assert_eq!(kind(StoredSession::read(store, "a").await), Some(ErrorKind::NotFound));
    let _lease = store.lease("b").await.unwrap();
    assert!(store.list().await.unwrap().is_empty());
}

pub(super) async fn records_come_back_in_order_and_byte_for_byte(store: &dyn Store) {
    let written = [
        r#"{"z":1.0,  "a":{"y":1e3,"b":2},"z":-0}"#,
        r#"{"text":"größe 🦀 \u0000 \ud83d \\x00 \/ '); DROP TABLE t; --"}"#,
        "{\"text\":\"e\u{301} \u{2028} \u{feff}\"}",
    ]
    .map(|record| record.as_bytes().to_vec());
    write(store, "a", 0, &written[..1]).await;
    write(store, "a", 1, &written[1..]).await;
    assert_eq!(records(store, "a").await, written);
}

pub(super) async fn many_records_and_a_large_one_come_back_whole(store: &dyn Store) {
    let mut written = numbered(0..3000);
    written[1500] = format!(r#"{{"text":"{}"}}"#, "🦀".repeat(750_000)).into_bytes();
    write(store, "a", 0, &written).await;
    assert!(records(store, "a").await == written);
}

pub(super) async fn a_repeated_append_stores_nothing_twice(store: &dyn Store) {
    let mut lease = store.lease("a").await.unwrap();
    for numbers in [0..2, 0..2, 0..3, 2..5, 3..4, 5..5, 5..6] {
        lease.append(numbers.start, &numbered(numbers)).await.unwrap();
    }
    assert_eq!(records(store, "a").await, numbered(0..6));
}

pub(super) async fn a_gap_is_an_error_and_stores_nothing(store: &dyn Store) {
    let mut lease = store.lease("a").await.unwrap();
    lease.append(0, &numbered(0..1)).await.unwrap();
    for at in [2, u64::MAX] {
        assert_eq!(kind(lease.append(at, &numbered(7..9)).await), Some(ErrorKind::Store));
    }
    lease.append(1, &numbered(1..2)).await.unwrap();
    assert_eq!(records(store, "a").await, numbered(0..2));
}

pub(super) async fn reading_stops_at_the_first_error_of_the_visitor(store: &dyn Store) {
    write(store, "a", 0, &numbered(0..1000)).await;
    let mut seen = 0;
    let mut visit = |_: &[u8]| {
        seen += 1;
        if seen < 3 { Ok(()) } else { Err(Error::new(ErrorKind::Journal, "enough")) }
    };
    let error = store.read("a", &mut visit).await.unwrap_err();
    assert_eq!((seen, error.kind()), (3, ErrorKind::Journal));
    assert!(error.message().ends_with("enough"), "{error}");
    assert_eq!(records(store, "a").await.len(), 1000);
}

pub(super) async fn a_deleted_session_starts_afresh(store: &dyn Store) {
    write(store, "a", 0, &numbered(0..3)).await;
    write(store, "b", 0, &numbered(0..3)).await;
    store.delete("a").await.unwrap();
    assert_eq!(store.list().await.unwrap(), ["b"]);
    write(store, "a", 0, &numbered(7..8)).await;
    assert_eq!(records(store, "a").await, numbered(7..8));
    assert_eq!(records(store, "b").await, numbered(0..3));
}

pub(super) async fn ids_that_differ_in_any_byte_are_different_sessions(store: &dyn Store) {
    let longest = "x".repeat(200);
    let odd = r"../x .. . /x a/b a\b a A %61 a. a.lock a.jsonl con CON com1 c:x '; * 🦀 é";
    let mut ids: Vec<&str> = odd.split(' ').chain(["e\u{301}", " ", "a ", &longest]).collect();
    for (n, id) in (0..).zip(&ids) {
        write(store, id, 0, &numbered(n..n + 1)).await;
    }
    for (n, id) in (0..).zip(&ids) {
        assert_eq!(records(store, id).await, numbered(n..n + 1), "{id}");
    }
    ids.sort_unstable();
    assert_eq!(store.list().await.unwrap(), ids);
}

pub(super) async fn an_unusable_id_is_refused(store: &dyn Store) {
    for id in ["", "a\0b", "a\nb", &"x".repeat(201)] {
        let refused = Some(ErrorKind::InvalidInput);
        assert_eq!(kind(store.lease(id).await), refused, "{id:?}");
        assert_eq!(kind(store.read(id, &mut |_| Ok(())).await), refused, "{id:?}");
        assert_eq!(kind(store.delete(id).await), refused, "{id:?}");
    }
}

pub(super) async fn reading_on_gives_each_record_once(store: &dyn Store) {
    let (mut place, mut seen) = (0, Vec::new());
    for numbers in [0..2, 2..2, 2..5] {
        write(store, "a", numbers.start, &numbered(numbers.clone())).await;
        let mut keep = |record: &[u8]| {
            seen.push(record.to_vec());
            Ok(())
        };
        place = store.read_on("a", place, &mut keep).await.unwrap();
        assert_eq!(seen, numbered(0..numbers.end));
    }
    store.delete("a").await.unwrap();
    for place in [0, place] {
        assert_eq!(
            kind(store.read_on("a", place, &mut |_| Ok(())).await),
            Some(ErrorKind::NotFound)
        );
    }
}
