//! Letters wait in order, reach the holder, and are erased.

use std::time::Duration;

use tokio::time::timeout;

use super::queries::found;
use super::support::{Cashier, kind, model, numbered, write};
use crate::{Agent, ErrorKind, Letters, Query, Remote, Status, Store};

fn bodies(letters: &Letters) -> Vec<Vec<u8>> {
    letters.iter().map(|(_, letter)| letter.clone()).collect()
}

pub(super) async fn letters_wait_in_order_until_they_are_erased(store: &dyn Store) {
    let letters = numbered(0..40);
    assert_eq!(kind(store.post("a", &letters[0]).await), Some(ErrorKind::NotFound));
    write(store, "a", 0, &numbered(0..1)).await;
    write(store, "b", 0, &numbered(0..1)).await;
    for letter in &letters {
        store.post("a", letter).await.unwrap();
    }
    let mut lease = store.lease("a").await.unwrap();
    let waiting = lease.collect(&[]).await.unwrap();
    assert_eq!((bodies(&waiting), &waiting), (letters.clone(), &store.letters("a").await.unwrap()));
    assert!(store.letters("b").await.unwrap().is_empty());

    let numbers: Vec<u64> = waiting.iter().map(|(number, _)| *number).collect();
    for _ in 0..2 {
        assert_eq!(bodies(&lease.collect(&numbers[1..]).await.unwrap()), letters[..1]);
    }
    store.post("a", &letters[1]).await.unwrap();
    assert_eq!(
        bodies(&lease.collect(&numbers).await.unwrap()),
        letters[1..2],
        "a number has come back"
    );

    lease.release().await.unwrap();
    store.delete("a").await.unwrap();
    write(store, "a", 0, &numbered(0..1)).await;
    assert!(store.letters("a").await.unwrap().is_empty());
}

pub(super) async fn the_bell_rings_for_a_letter_that_was_not_collected(store: &dyn Store) {
    let mut lease = store.lease("a").await.unwrap();
    lease.append(0, &numbered(0..1)).await.unwrap();
    for (count, letter) in numbered(0..3).iter().enumerate() {
        // The letter comes before anybody waits for it, or after.
        let early = (count == 1).then(|| lease.bell());
        store.post("a", letter).await.unwrap();
        timeout(Duration::from_secs(60), early.unwrap_or_else(|| lease.bell()))
            .await
            .expect("it did not ring");
        assert_eq!(lease.collect(&[]).await.unwrap().len(), count + 1);
    }
}

pub(super) async fn a_message_makes_work_due_and_is_erased_once_it_has_had_its_effect(
    store: &dyn Store,
) {
    let sim = model();
    let mut chat = Cashier.open(&sim.client(), store, "a").await.unwrap();
    chat.ask("Refund me.").await.unwrap_err();
    let call = chat.pending().remove(0);
    Remote::new(store, "a").approve(call.id()).await.unwrap();
    Remote::new(store, "a").steer("And quickly.").await.unwrap();
    assert_eq!(found(store, Query::new().status(Status::Interrupted)).await, [""; 0], "it is held");
    chat.close().await.unwrap();
    Remote::new(store, "a").steer("Please.").await.unwrap();
    assert_eq!(found(store, Query::new().status(Status::Interrupted)).await, ["a"]);
    assert_eq!(found(store, Query::new().status(Status::AwaitingApproval)).await, [""; 0]);

    let mut chat = Cashier.resume(&sim.client(), store, "a").await.unwrap();
    chat.proceed().await.unwrap();
    chat.close().await.unwrap();
    let last = sim.requests().pop().unwrap();
    assert_eq!(last.tool_results()[0].text(), "refunded");
    assert_eq!(["And quickly.", "Please."].map(|it| last.body().matches(it).count()), [1, 1]);
    assert!(store.letters("a").await.unwrap().is_empty());
    assert_eq!(found(store, Query::new().status(Status::Idle)).await, ["a"]);
}
