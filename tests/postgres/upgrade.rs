//! Tables, rows and roles of the first release.

use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, PostgresStore, Query, Remote, Status, Store, StoredSession};

use crate::cluster::{Cashier, Schema};
use crate::support::{kind, records, records_from_mark, turn_down};

const JOURNAL: &str = include_str!("../durable/fixtures/v1.jsonl");

async fn released() -> Schema {
    let schema = Schema::new().await;
    schema.run(include_str!("released.sql")).await;
    schema
}

/// Brings the session `id` to the first `count` records of the journal, as a worker of that release does.
async fn write_as_released(schema: &Schema, id: &str, count: usize) {
    let rows = JOURNAL.lines().take(count).enumerate().map(|(number, line)| {
        format!("('{id}', {number}, convert_to($record${line}$record$, 'UTF8'))")
    });
    let rows = rows.collect::<Vec<_>>().join(",");
    let sql = format!(
        "INSERT INTO indelible_sessions (id, expires, records) VALUES ('{id}', '-infinity', {count})
         ON CONFLICT (id) DO UPDATE SET records = {count};
         INSERT INTO indelible_records VALUES {rows} ON CONFLICT DO NOTHING"
    );
    schema.run(&sql).await;
}

#[tokio::test]
async fn workers_that_start_together_upgrade_the_tables_and_find_the_old_sessions() {
    let (schema, all) = (released().await, JOURNAL.lines().count());
    for n in 0..100 {
        write_as_released(&schema, &format!("old-{n}"), if n < 30 { all } else { 3 }).await;
    }
    let start = async |_| {
        let store = PostgresStore::connect(&schema.url()).await.unwrap().max_connections(2);
        (Query::new().limit(1000).run(&store).await.unwrap(), store)
    };
    let workers = join_all((0..8).map(start)).await;
    let (found, store) = &workers[0];
    assert!(found.len() == 100 && workers.iter().all(|(other, _)| other == found));
    let count = async |status| Query::new().status(status).run(store).await.unwrap().len();
    assert_eq!((count(Status::Interrupted).await, count(Status::Idle).await), (30, 70));

    let stored = StoredSession::read(store, "old-0").await.unwrap();
    let summary = found.iter().find(|it| it.id() == "old-0").unwrap();
    assert_eq!(
        (summary.turns(), summary.cost(), summary.updated()),
        (stored.transcript().turns(), stored.usage().cost(), None)
    );
    assert_eq!(records(store, "old-0").await.join(&b'\n'), JOURNAL.trim_end().as_bytes());

    // A worker of the first release is still running.
    write_as_released(&schema, "old-99", all).await;
    write_as_released(&schema, "late", 3).await;
    schema.run("DELETE FROM indelible_sessions WHERE id IN ('old-1', 'old-2')").await;
    assert_eq!((count(Status::Interrupted).await, count(Status::Idle).await), (29, 70));
}

#[tokio::test]
async fn an_upgrade_that_cannot_have_its_lock_holds_nobody_up_and_is_made_later() {
    let schema = released().await;
    write_as_released(&schema, "old", 3).await;
    schema.run("BEGIN; SELECT FROM indelible_sessions").await;
    let store = schema.store().await;
    store.lease("old").await.unwrap().release().await.unwrap();
    schema.run("COMMIT").await;
    assert_eq!(schema.count("(SELECT WHERE to_regclass('indelible_inbox') IS NULL) it").await, 1);
    assert_eq!(Query::new().run(&store).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_role_with_the_old_grants_works_on_and_is_told_what_the_new_calls_need() {
    let (schema, sim) = (released().await, Simulator::with(|_| Answer::text("Hello.")));
    let name = &schema.name;
    let grants = format!(
        "CREATE ROLE {name} LOGIN PASSWORD 'secret';
         GRANT USAGE ON SCHEMA {name} TO {name};
         GRANT SELECT, INSERT, UPDATE, DELETE ON indelible_sessions TO {name};
         GRANT SELECT, INSERT ON indelible_records TO {name};
         GRANT USAGE ON indelible_fences TO {name}"
    );
    schema.run(&grants).await;
    let url = schema.url_as(&format!("{name}:secret"), "127.0.0.1", "sslmode=disable");
    let serve = async |id| {
        let store = PostgresStore::connect(&url).await.unwrap().max_connections(2);
        let mut chat = Cashier.open(&sim.client(), &store, id).await.unwrap();
        turn_down(&sim, &mut chat, 100_000).await;
        chat.label("tenant", "acme").unwrap();
        chat.ask("Hi.").await.unwrap();
        chat.close().await.unwrap();
        let error = Query::new().run(&store).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.message().contains("indelible_index"));
        assert_eq!(kind(Remote::new(&store, id).steer("Hi.").await), Some(ErrorKind::Config));
        store
    };
    let store = serve("a").await;
    assert_eq!(records_from_mark(&store, "a").await, records(&store, "a").await);

    // The owner adds the tables. Marks need no new grant, and neither does deleting.
    let owner = schema.store().await;
    serve("gone").await;
    let store = serve("a").await;
    assert!(records_from_mark(&store, "a").await.concat().len() < 10_000);
    assert_eq!(Query::new().label("tenant", "acme").run(&owner).await.unwrap().len(), 2);
    store.delete("gone").await.unwrap();

    let more = "GRANT SELECT, INSERT, UPDATE, DELETE ON indelible_index, indelible_inbox TO";
    schema.run(&format!("{more} {name}")).await;
    Remote::new(&store, "a").steer("Hi.").await.unwrap();
    let found = Query::new().status(Status::Interrupted).run(&store).await.unwrap();
    assert_eq!(found.iter().map(|it| (it.id(), it.turns())).collect::<Vec<_>>(), [("a", 2)]);
}
