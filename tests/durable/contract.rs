//! What every store must do. The same suite runs on files and on PostgreSQL.

use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{Error, ErrorKind, Store, StoredSession};

/// Makes a test of each function below. `$store` derefs to an empty store.
macro_rules! suite {
    ($store:expr) => {
        contract::suite!($store =>
            a_session_that_does_not_exist_has_no_records,
            records_come_back_in_order_and_byte_for_byte,
            many_records_and_a_large_one_come_back_whole,
            a_repeated_append_stores_nothing_twice,
            a_gap_is_an_error_and_stores_nothing,
            reading_stops_at_the_first_error_of_the_visitor,
            a_mark_is_where_reading_from_the_mark_begins,
            input_that_was_turned_down_is_not_read_at_the_next_opening,
            a_lease_excludes_others_until_it_is_released,
            one_of_many_simultaneous_openers_gets_the_lease,
            a_deleted_session_starts_afresh,
            ids_that_differ_in_any_byte_are_different_sessions,
            an_unusable_id_is_refused,
            a_second_opener_is_refused_before_any_request,
            a_dropped_session_keeps_its_queued_changes_and_frees_its_lease,
            an_approval_outlasts_the_session_that_asked_for_it
        );
    };
    ($store:expr => $($test:ident),*) => {$(
        #[tokio::test]
        async fn $test() {
            contract::$test(&*$store).await;
        }
    )*};
}
pub(crate) use suite;

#[agent(
    model = "claude-opus-5-5",
    system = "You look after orders.",
    tools(refund(approve)),
    effort(high, allow(low))
)]
pub struct Cashier;

/// Pays an order back.
#[tool]
async fn refund() -> String {
    "refunded".into()
}

/// The records `{"n":N}` for each of `numbers`.
pub fn numbered(numbers: std::ops::Range<u64>) -> Vec<Vec<u8>> {
    numbers.map(|n| format!(r#"{{"n":{n}}}"#).into_bytes()).collect()
}

pub async fn records(store: &dyn Store, id: &str) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    let mut keep = |record: &[u8]| {
        records.push(record.to_vec());
        Ok(())
    };
    assert_eq!(store.read(id, &mut keep).await.unwrap(), 0, "torn bytes");
    records
}

pub async fn records_from_mark(store: &dyn Store, id: &str) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    let mut keep = |record: &[u8]| {
        records.push(record.to_vec());
        Ok(())
    };
    store.read_from_mark(id, &mut keep).await.unwrap();
    records
}

/// Asks with about `bytes` of text, which the API turns down.
pub async fn turn_down<A: Agent>(sim: &Simulator, chat: &mut Session<A>, bytes: usize) {
    sim.push(Fault::status(413));
    assert_eq!(kind(chat.ask("bulk ".repeat(bytes / 5)).await), Some(ErrorKind::TooLarge));
}

pub async fn write(store: &dyn Store, id: &str, at: u64, records: &[Vec<u8>]) {
    let mut lease = store.lease(id).await.unwrap();
    lease.append(at, records).await.unwrap();
    lease.release().await.unwrap();
}

pub fn kind<T>(result: Result<T, Error>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

pub async fn a_session_that_does_not_exist_has_no_records(store: &dyn Store) {
    assert!(store.list().await.unwrap().is_empty());
    assert!(records(store, "a").await.is_empty());
    store.delete("a").await.unwrap();

    let sim = Simulator::start([]);
    assert_eq!(kind(Cashier.resume(&sim.client(), store, "a").await), Some(ErrorKind::NotFound));
    assert_eq!(kind(StoredSession::read(store, "a").await), Some(ErrorKind::NotFound));
    let _lease = store.lease("b").await.unwrap();
    assert!(store.list().await.unwrap().is_empty());
}

pub async fn records_come_back_in_order_and_byte_for_byte(store: &dyn Store) {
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

pub async fn many_records_and_a_large_one_come_back_whole(store: &dyn Store) {
    let mut written = numbered(0..3000);
    written[1500] = format!(r#"{{"text":"{}"}}"#, "🦀".repeat(750_000)).into_bytes();
    write(store, "a", 0, &written).await;
    assert!(records(store, "a").await == written);
}

pub async fn a_repeated_append_stores_nothing_twice(store: &dyn Store) {
    let mut lease = store.lease("a").await.unwrap();
    for numbers in [0..2, 0..2, 0..3, 2..5, 3..4, 5..5, 5..6] {
        lease.append(numbers.start, &numbered(numbers)).await.unwrap();
    }
    assert_eq!(records(store, "a").await, numbered(0..6));
}

pub async fn a_gap_is_an_error_and_stores_nothing(store: &dyn Store) {
    let mut lease = store.lease("a").await.unwrap();
    lease.append(0, &numbered(0..1)).await.unwrap();
    for at in [2, u64::MAX] {
        let error = lease.append(at, &numbered(7..9)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Store);
        assert!(error.message().contains(&format!("has 1 records, where {at}")), "{error}");
    }
    lease.append(1, &numbered(1..2)).await.unwrap();
    assert_eq!(records(store, "a").await, numbered(0..2));
}

pub async fn reading_stops_at_the_first_error_of_the_visitor(store: &dyn Store) {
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

/// For a store that keeps marks.
pub async fn a_mark_is_where_reading_from_the_mark_begins(store: &dyn Store) {
    write(store, "a", 0, &numbered(0..3)).await;
    assert_eq!(records_from_mark(store, "a").await, numbered(0..3));
    let mut lease = store.lease("a").await.unwrap();
    lease.append(3, &numbered(3..6)).await.unwrap();
    for number in [1, 3, 5] {
        lease.mark(number).await.unwrap();
        assert_eq!(records_from_mark(store, "a").await, numbered(number..6));
    }
    for number in [6, u64::MAX] {
        assert_eq!(kind(lease.mark(number).await), Some(ErrorKind::Store));
    }
    lease.release().await.unwrap();
    write(store, "a", 6, &numbered(6..7)).await;
    assert_eq!(records_from_mark(store, "a").await, numbered(5..7));
    assert_eq!(records(store, "a").await, numbered(0..7));

    store.delete("a").await.unwrap();
    write(store, "a", 0, &numbered(0..7)).await;
    assert_eq!(records_from_mark(store, "a").await, numbered(0..7));
}

/// For a store that keeps marks.
pub async fn input_that_was_turned_down_is_not_read_at_the_next_opening(store: &dyn Store) {
    let sim = Simulator::with(|_| Answer::text("Hello."));
    let mut chat = Cashier.open(&sim.client(), store, "a").await.unwrap();
    chat.ask("Hi.").await.unwrap();
    chat.set_effort(Cashier::EFFORT.low);
    turn_down(&sim, &mut chat, 200_000).await;
    chat.fork().ask("Well?").await.unwrap();
    let usage = chat.usage().clone();
    chat.close().await.unwrap();
    assert!(records_from_mark(store, "a").await.concat().len() < 10_000);

    let mut chat = Cashier.resume(&sim.client(), store, "a").await.unwrap();
    assert_eq!((chat.usage(), chat.drift()), (&usage, &[][..]));
    chat.ask("Well?").await.unwrap();
    let [.., live, reopened] = &sim.requests()[..] else { unreachable!() };
    assert_eq!(reopened.body(), live.body());
    let whole = StoredSession::read(store, "a").await.unwrap();
    assert_eq!((whole.transcript().turns(), whole.usage()), (2, chat.usage()));
    assert_eq!(whole.epochs().count(), 1);
}

pub async fn a_lease_excludes_others_until_it_is_released(store: &dyn Store) {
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

pub async fn one_of_many_simultaneous_openers_gets_the_lease(store: &dyn Store) {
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

pub async fn a_deleted_session_starts_afresh(store: &dyn Store) {
    write(store, "a", 0, &numbered(0..3)).await;
    write(store, "b", 0, &numbered(0..3)).await;
    store.delete("a").await.unwrap();
    assert_eq!(store.list().await.unwrap(), ["b"]);
    write(store, "a", 0, &numbered(7..8)).await;
    assert_eq!(records(store, "a").await, numbered(7..8));
    assert_eq!(records(store, "b").await, numbered(0..3));
}

pub async fn ids_that_differ_in_any_byte_are_different_sessions(store: &dyn Store) {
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

pub async fn an_unusable_id_is_refused(store: &dyn Store) {
    for id in ["", "a\0b", "a\nb", &"x".repeat(201)] {
        let refused = Some(ErrorKind::InvalidInput);
        assert_eq!(kind(store.lease(id).await), refused, "{id:?}");
        assert_eq!(kind(store.read(id, &mut |_| Ok(())).await), refused, "{id:?}");
        assert_eq!(kind(store.delete(id).await), refused, "{id:?}");
    }
}

pub async fn a_second_opener_is_refused_before_any_request(store: &dyn Store) {
    let sim = Simulator::start([Answer::text("Hello.")]);
    let mut first = Cashier.open(&sim.client(), store, "a").await.unwrap();
    assert_eq!(kind(Cashier.open(&sim.client(), store, "a").await), Some(ErrorKind::Busy));
    assert!(sim.requests().is_empty());

    first.ask("Hi.").await.unwrap();
    assert_eq!(StoredSession::read(store, "a").await.unwrap().transcript().len(), 2);
    first.close().await.unwrap();
    assert_eq!(Cashier.open(&sim.client(), store, "a").await.unwrap().transcript().len(), 2);
}

pub async fn a_dropped_session_keeps_its_queued_changes_and_frees_its_lease(store: &dyn Store) {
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

pub async fn an_approval_outlasts_the_session_that_asked_for_it(store: &dyn Store) {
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
