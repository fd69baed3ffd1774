//! Opening begins at the last checkpoint.

use super::support::{
    Cashier, kind, model, numbered, records, records_from_mark, turn_down, write,
};
use crate::sim::{Answer, Simulator};
use crate::{Agent, ErrorKind, Store, StoredSession};

pub(super) async fn a_mark_is_where_reading_from_the_mark_begins(store: &dyn Store) {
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

pub(super) async fn input_that_was_turned_down_is_not_read_at_the_next_opening(store: &dyn Store) {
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

pub(super) async fn what_a_summary_has_replaced_is_not_read_at_the_next_opening(store: &dyn Store) {
    let sim = model();
    let mut chat = Cashier.open(&sim.client(), store, "a").await.unwrap();
    chat.ask("Hi.").await.unwrap();
    chat.ask("Some old words.").await.unwrap();
    assert!(chat.compact().await.unwrap());
    chat.close().await.unwrap();
    let holds_them =
        |records: Vec<Vec<u8>>| String::from_utf8_lossy(&records.concat()).contains("old words");
    assert!(
        holds_them(records(store, "a").await) && !holds_them(records_from_mark(store, "a").await)
    );
    assert_eq!(Cashier.resume(&sim.client(), store, "a").await.unwrap().transcript().turns(), 2);
}
