//! Erasing, and the command, where the store is a database.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Remote, Store};
use serde_json::{Value, json};

use crate::cluster::{Cashier, Schema, password};
use crate::command::run;

#[tokio::test]
async fn an_erased_text_is_in_no_row() {
    let secret = "xq7\"größe";
    let schema = Schema::new().await;
    let call = Answer::call("refund", json!({ "why": secret })).id("t");
    let (store, sim) = (schema.store().await, Simulator::start([call, Answer::text(secret)]));
    let mut chat = Cashier.open(&sim.client(), &store, "a").await.unwrap();
    chat.label("note", secret).unwrap();
    chat.ask(secret).await.unwrap();
    chat.fork_without(secret).unwrap().persist(&store, "clean").await.unwrap();
    chat.close().await.unwrap();
    Remote::new(&store, "a").steer(secret).await.unwrap();

    // As text, a row shows its `bytea` in hex.
    let holding = async || {
        let mut tables = Vec::new();
        for table in ["sessions", "records", "index", "inbox"] {
            let rows = format!("indelible_{table} it WHERE it::text ~ 'xq7|787137'");
            tables.push(schema.count(&rows).await > 0);
        }
        tables
    };
    assert_eq!(holding().await, [true; 4]);
    store.delete("a").await.unwrap();
    assert_eq!(holding().await, [false; 4]);
    assert_eq!(schema.count(&format!("pg_tables WHERE schemaname = '{}'", schema.name)).await, 4);
}

#[tokio::test]
async fn the_command_lists_shows_and_exports_from_a_url_and_never_repeats_it() {
    let (schema, sim) = (Schema::new().await, Simulator::start([Answer::text("Hello.")]));
    let mut chat = Cashier.open(&sim.client(), &schema.store().await, "a").await.unwrap();
    chat.ask("Hi.").await.unwrap();

    let url = schema.url();
    let listed = run(&[&"list", &url, &"--json", &"--status", &"idle"], "").stdout;
    assert_eq!(serde_json::from_str::<Value>(&listed).unwrap()["title"], "Hi.");
    assert!(run(&[&"show", &url, &"a"], "").stdout.contains("  Hello.\n"));
    assert_eq!(run(&[&"export", &url, &"a"], "").stdout, chat.export() + "\n");

    let (secret, wrong) = (password(), url.replace("indelible:", "indelible:x"));
    for (output, cause) in [
        (run(&[&"show", &url, &"b"], ""), "no session \"b\""),
        (run(&[&"export", &url], ""), "name a session"),
        (run(&[&"repair", &url, &"a"], ""), "only on files"),
        (run(&[&"list", &wrong], ""), "password authentication failed"),
        (run(&[&"list", &url.replace("postgres://", "mysql://")], ""), "must start with"),
    ] {
        assert!(output.code == 2 && output.stderr.contains(cause), "{output:?}");
        assert!(!output.stderr.contains(&secret), "{output:?}");
    }
}
