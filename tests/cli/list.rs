//! `indelible list` and `indelible export`.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use indelible::FileStore;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::command::{Output, run};

/// Pays an order back.
#[tool]
fn refund() {}

#[agent(name = "desk", model = "claude-opus-5-5", system = "You help.", tools(refund(approve)))]
struct Desk;

/// Three sessions, of which `c` is the newest, and one of format 1.
async fn folder() -> TempDir {
    let (folder, sim) = (TempDir::new().unwrap(), Simulator::start([]));
    let store = FileStore::new(folder.path());
    for (id, tenant, input, answer) in [
        ("a", "acme", "Hi.\nMore.", Answer::text("Hello.")),
        ("b", "acme", "Refund \u{1b}[2J it.", Answer::call("refund", "{}")),
        ("c", "x=y", "Größe?", Fault::status(401).into()),
    ] {
        sim.push(answer);
        let mut chat = Desk.open(&sim.client(), &store, id).await.unwrap();
        chat.label("tenant", tenant).unwrap();
        assert_eq!(chat.ask(input).await.is_ok(), id == "a");
        chat.close().await.unwrap();
    }
    fs::write(store.path("old").unwrap(), include_str!("../durable/fixtures/v1.jsonl")).unwrap();
    folder
}

fn list(store: &Path, options: &str) -> Output {
    let options: Vec<_> = options.split_whitespace().collect();
    let options = options.iter().map(|it| it as &dyn AsRef<OsStr>);
    run(&[&"list" as &dyn AsRef<OsStr>, &store].into_iter().chain(options).collect::<Vec<_>>(), "")
}

fn objects(store: &Path, options: &str) -> Vec<Value> {
    let output = list(store, &format!("--json {options}"));
    assert_eq!((output.code, &*output.stderr), (0, ""));
    output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn each_filter_narrows_the_list() {
    let folder = folder().await;
    for (options, expected) in [
        ("", "c b a old"),
        ("--limit 2", "c b"),
        ("--limit 0", ""),
        ("--limit 99999999", "c b a old"),
        ("--agent desk", "c b a"),
        ("--label tenant=acme", "b a"),
        ("--label tenant=x=y", "c"),
        ("--label tenant=acme --label plan=pro", ""),
        ("--label tenant=acme --status awaiting-approval", "b"),
        ("--status interrupted", "old"),
        ("--older-than 0s", "c b a"),
        ("--older-than 1d", ""),
    ] {
        let found = objects(folder.path(), options);
        let ids: Vec<_> = found.iter().map(|it| it["id"].as_str().unwrap()).collect();
        assert_eq!(ids.join(" "), expected, "{options}");
    }
}

#[tokio::test]
async fn a_session_is_an_object_or_a_row_and_its_text_stays_text() {
    let folder = folder().await;
    let mut stopped = objects(folder.path(), "--status stopped").remove(0);
    let [created, updated] =
        ["created", "updated"].map(|key| stopped[key].take().as_u64().unwrap());
    assert!(1_000_000_000_000 < created && created <= updated);
    let expected = json!({
        "id": "c", "agent": "desk", "status": "stopped", "stopped_by": "auth", "created": null,
        "updated": null, "labels": { "tenant": "x=y" }, "turns": 0, "cost": 0.0, "title": "Größe?",
    });
    assert_eq!(stopped, expected);

    let table = list(folder.path(), "").stdout;
    let lines: Vec<_> = table.lines().collect();
    assert!(lines.len() == 5 && !table.contains('\u{1b}'), "{table}");
    assert!(lines[1].starts_with("c    desk   stopped (auth) "), "{table}");
    assert_eq!(lines[3].find("Hi."), lines[0].find("TITLE"), "{table}");
}

#[tokio::test]
async fn a_mistake_is_named_and_creates_nothing() {
    let folder = folder().await;
    let missing = folder.path().join("missing");
    for (output, cause) in [
        (list(&missing, ""), "missing: "),
        (list(&folder.path().join("a.jsonl"), ""), "a store is a folder"),
        (list(folder.path(), "--status busy"), "awaiting_approval"),
        (list(folder.path(), "--label tenant"), "KEY=VALUE"),
        (list(folder.path(), "--older-than 99999999999999999999d"), "such as 30d"),
        (run(&[&"export", &folder.path(), &"d"], ""), "no session \"d\""),
    ] {
        assert!(output.code == 2 && output.stderr.contains(cause), "{output:?}");
    }
    assert!(!missing.exists());
}

#[tokio::test]
async fn what_is_exported_can_be_imported_and_a_damaged_journal_is_not_exported() {
    let (folder, sim) = (folder().await, Simulator::start([]));
    let body = run(&[&"export", &folder.path(), &"b"], "").stdout;
    let chat = Session::import(Desk, &sim.client(), &body).unwrap();
    assert_eq!((chat.export() + "\n", chat.pending().len()), (body, 1));

    let path = folder.path().join("a.jsonl");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("Hello.", "Hallo.")).unwrap();
    let output = run(&[&"export", &path], "");
    assert!(output.code == 2 && output.stdout.is_empty() && output.stderr.contains("line "));
}
