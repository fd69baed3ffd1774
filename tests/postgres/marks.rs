//! Marks in tables that were made without a column for them.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, PostgresStore, Store};

use crate::cluster::Cashier;
use crate::cluster::Schema;
use crate::support::{kind, numbered, records, records_from_mark, turn_down};

#[tokio::test]
async fn tables_without_marks_work_and_get_them_once_their_owner_connects() {
    let (schema, sim) = (Schema::new().await, Simulator::with(|_| Answer::text("Hello.")));
    let name = &schema.name;
    schema.store().await;
    let older = format!(
        "ALTER TABLE indelible_sessions DROP COLUMN mark;
         CREATE ROLE {name} LOGIN PASSWORD 'secret';
         GRANT USAGE ON SCHEMA {name} TO {name};
         GRANT SELECT, INSERT, UPDATE, DELETE ON indelible_sessions TO {name};
         GRANT SELECT, INSERT ON indelible_records TO {name};
         GRANT USAGE ON indelible_fences TO {name}"
    );
    schema.run(&older).await;
    let url = schema.url_as(&format!("{name}:secret"), "127.0.0.1", "sslmode=disable");
    let store = PostgresStore::connect(&url).await.unwrap();
    let mut chat = Cashier.open(&sim.client(), &store, "a").await.unwrap();
    turn_down(&sim, &mut chat, 100_000).await;
    chat.ask("Hi.").await.unwrap();
    chat.close().await.unwrap();
    assert_eq!(records_from_mark(&store, "a").await, records(&store, "a").await);

    schema.store().await;
    let store = PostgresStore::connect(&url).await.unwrap().max_connections(2);
    let mut chat = Cashier.resume(&sim.client(), &store, "a").await.unwrap();
    chat.ask("Again.").await.unwrap();
    assert_eq!(chat.transcript().turns(), 2);
    assert!(records_from_mark(&store, "a").await.concat().len() < 10_000);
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
