//! URLs, TLS, the set-up of the tables, and the pool.

use std::error::Error as _;
use std::iter::successors;

use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Error, ErrorKind, PostgresStore, Store};

use crate::cluster::Cashier;
use crate::cluster::{Schema, folder, password, port};
use crate::support::{numbered, records, write};

/// All that a log could show of an error.
fn shown(error: &Error) -> String {
    let sources = successors(error.source(), |source| (*source).source());
    sources.fold(format!("{error:?}"), |all, source| format!("{all} {source} {source:?}"))
}

fn authority() -> String {
    format!("sslrootcert={}/authority.pem", folder())
}

/// The server offers no TLS on its socket.
fn socket() -> String {
    folder().replace('/', "%2F")
}

#[tokio::test]
async fn workers_that_start_together_set_the_tables_up_once() {
    for _ in 0..5 {
        let schema = Schema::new().await;
        let stores = join_all((0..12).map(|_| schema.store())).await;
        for (n, store) in (0..).zip(&stores) {
            write(store, "a", n, &numbered(n..n + 1)).await;
        }
        assert_eq!(records(&schema.store().await, "a").await, numbered(0..12));
    }
}

#[tokio::test]
async fn a_role_that_may_not_create_tables_uses_those_that_exist() {
    let schema = Schema::new().await;
    let name = &schema.name;
    schema.run(&format!("CREATE ROLE {name} LOGIN PASSWORD 'p@ss/w?rd'")).await;
    schema.run(&format!("GRANT USAGE ON SCHEMA {name} TO {name}")).await;
    let url = schema.url_as(&format!("{name}:p%40ss%2Fw%3Frd"), "127.0.0.1", "sslmode=disable");
    let error = PostgresStore::connect(&url).await.unwrap_err();
    assert!(error.message().contains("permission denied"), "{error}");

    schema.store().await;
    let grants = format!(
        "GRANT SELECT, INSERT, UPDATE, DELETE ON indelible_sessions TO {name};
         GRANT SELECT, INSERT ON indelible_records TO {name};
         GRANT USAGE ON indelible_fences TO {name}"
    );
    schema.run(&grants).await;
    let store = PostgresStore::connect(&url).await.unwrap();
    write(&store, "a", 0, &numbered(0..2)).await;
    assert_eq!(records(&store, "a").await, numbered(0..2));
    store.delete("a").await.unwrap();
    assert_eq!(schema.count("indelible_records").await, 0);
}

#[tokio::test]
async fn tls_is_used_as_the_url_says() {
    for (host, parameters, encrypted) in [
        ("localhost", authority(), true),
        ("localhost", format!("sslmode=verify-full&{}", authority()), true),
        ("localhost", format!("{}&sslmode=prefer", authority()), true),
        ("localhost", format!("channel_binding=require&{}", authority()), true),
        ("localhost", "sslmode=disable".into(), false),
        (&socket(), String::new(), false),
    ] {
        let schema = Schema::new().await;
        let store = PostgresStore::connect(&schema.url_at(host, &parameters)).await.unwrap();
        write(&store, "a", 0, &numbered(0..1)).await;
        // One of them listens.
        schema.await_count(&format!("{} AND ssl = {encrypted}", schema.connections()), 2).await;
        assert_eq!(schema.count(&schema.connections()).await, 2, "{parameters}");
    }
}

#[tokio::test]
async fn a_server_that_cannot_prove_its_name_is_refused() {
    let schema = Schema::new().await;
    for (host, parameters, why) in [
        ("localhost", "sslmode=require".into(), "`sslrootcert=FILE`"),
        ("localhost", String::new(), "`sslmode=disable`"),
        ("127.0.0.1", authority(), "not valid for name"),
        (&socket(), "sslmode=require".into(), "does not support TLS"),
        (&socket(), authority(), "does not support TLS"),
    ] {
        let error = PostgresStore::connect(&schema.url_at(host, &parameters)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Store);
        assert!(error.to_string().contains(why), "{parameters}: {error}");
        assert!(!shown(&error).contains(&password()));
    }
}

#[tokio::test]
async fn an_unusable_url_is_explained_without_its_password() {
    let server = format!("127.0.0.1:{}", port());
    let good = format!("postgres://indelible:hunter2@{server}/postgres");
    for (url, why) in [
        (String::new(), "must start with"),
        (good.replace("postgres:", "mysql:"), "must start with"),
        (good.replace("hunter2", "x@hunter2"), "`%40`"),
        (good.replace("hunter2", "x/hunter2"), "`%2F`"),
        (format!("postgres://{server}/postgres?password=hunter2@127.0.0.1"), "`%40`"),
        ("postgres://127.0.0.1:hunter2/postgres".into(), "`port`"),
        (format!("{good}?sslmode=always"), "`sslmode` must be"),
        (format!("{good}?colour=red"), "`colour`"),
        (format!("{good}?sslrootcert={}/absent", folder()), "/absent"),
        (format!("{good}?sslrootcert={}/password", folder()), "no PEM certificate"),
    ] {
        let error = PostgresStore::connect(&url).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config, "{url}");
        assert!(error.message().contains(why), "{url}: {error}");
        assert!(!shown(&error).contains("hunter2"), "{}", shown(&error));
    }

    let error = PostgresStore::connect(&format!("{good}?sslmode=disable")).await.unwrap_err();
    assert!(error.message().contains("password authentication failed"), "{error}");
    assert!(!shown(&error).contains("hunter2"));
    assert!(!format!("{:?}", Schema::new().await.store().await).contains(&password()));
}

#[tokio::test]
async fn fifty_open_sessions_share_two_connections() {
    let (schema, sim) = (Schema::new().await, Simulator::with(|_| Answer::text("Hello.")));
    let (store, client) = (schema.store().await.max_connections(2), sim.client());
    let chats = join_all((0..50).map(async |n| {
        let mut chat = Cashier.open(&client, &store, &n.to_string()).await.unwrap();
        chat.ask("Hi.").await.unwrap();
        chat
    }));
    let chats = chats.await;
    assert_eq!(schema.count("indelible_sessions WHERE expires > now()").await, 50);
    schema.await_count(&format!("{} AND state = 'idle'", schema.connections()), 2).await;
    assert_eq!(schema.count(&schema.connections()).await, 2);
    drop(chats);
}

#[tokio::test]
async fn an_open_session_outlives_its_connections() {
    let (schema, sim) = (Schema::new().await, Simulator::with(|_| Answer::text("Hello.")));
    let store = schema.store().await;
    let mut chat = Cashier.open(&sim.client(), &store, "a").await.unwrap();
    schema
        .run(&format!("SELECT pg_terminate_backend(pid, 60000) FROM {}", schema.connections()))
        .await;

    chat.ask("Hi.").await.unwrap();
    chat.close().await.unwrap();
    assert_eq!(Cashier.resume(&sim.client(), &store, "a").await.unwrap().transcript().len(), 2);
}

#[tokio::test]
async fn a_database_that_refuses_a_write_fails_the_turn_before_any_request() {
    let (schema, sim) = (Schema::new().await, Simulator::start([Answer::text("Hello.")]));
    let store = schema.store().await;
    let mut chat = Cashier.open(&sim.client(), &store, "a").await.unwrap();
    schema
        .run("ALTER TABLE indelible_records ADD CONSTRAINT no_room CHECK (false) NOT VALID")
        .await;
    let error = chat.ask("Hi.").await.unwrap_err();
    assert_eq!((error.kind(), sim.requests().len()), (ErrorKind::Store, 0));
    assert!(error.message().contains("no_room") && !error.is_retryable(), "{error}");

    schema.run("ALTER TABLE indelible_records DROP CONSTRAINT no_room").await;
    assert_eq!(chat.proceed().await.unwrap().text(), "Hello.");
}

#[tokio::test]
async fn a_missing_row_is_an_error_that_names_it() {
    let schema = Schema::new().await;
    let store = schema.store().await;
    write(&store, "a", 0, &numbered(0..4)).await;
    for number in [3, 1] {
        schema.run(&format!("DELETE FROM indelible_records WHERE number = {number}")).await;
        let error = store.read("a", &mut |_| Ok(())).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Journal);
        assert!(error.message().contains(&format!(r#""a", row {number}: "#)), "{error}");
    }
}

#[tokio::test]
async fn a_url_that_was_written_for_prisma_works() {
    let schema = Schema::new().await;
    let name = format!(r#"{} "A\b""#, schema.name);
    let quoted = format!("\"{}\"", name.replace('"', "\"\""));
    schema.run(&format!("CREATE SCHEMA {quoted}")).await;
    let encoded = name.replace(' ', "%20").replace('"', "%22").replace('\\', "%5C");
    let parameters = format!("sslmode=disable&pgbouncer=true&connection_limit=1&schema={encoded}");
    let store = PostgresStore::connect(&schema.url_at("127.0.0.1", &parameters)).await.unwrap();
    write(&store, "a", 0, &numbered(0..2)).await;
    assert_eq!(schema.count(&format!("{quoted}.indelible_sessions")).await, 1);
}
