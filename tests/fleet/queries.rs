//! What a summary says, beyond the contract of stores.

use std::fs;
use std::time::SystemTime;

use indelible::prelude::*;
use indelible::sim::Fault;
use indelible::{ErrorKind, Query, Status, StoredSession};
use serde_json::json;

use crate::desk::{ID, Site, kind, until};

#[tokio::test]
async fn a_session_does_not_open_under_another_name() {
    let site = Site::new();
    let unnamed = || session! { model = "claude-opus-5-5", system = "You help." };
    let other = || session! { name = "other", model = "claude-opus-5-5", system = "You help." };
    unnamed().open(&site.client, &site.store, ID).await.unwrap().close().await.unwrap();
    assert_eq!(site.summary(ID).await.agent(), None);
    site.ask("Hi.").await;
    let mut chat = unnamed().open(&site.client, &site.store, ID).await.unwrap();
    chat.ask("Hi.").await.unwrap();
    chat.close().await.unwrap();
    assert_eq!(site.summary(ID).await.agent(), Some("desk"));

    let journal = site.journal();
    let error = other().open(&site.client, &site.store, ID).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Drift);
    assert_eq!(
        error.message(),
        "the session \"s\" belongs to the agent `desk`, and this is `other`"
    );
    assert_eq!(site.journal(), journal);
}

#[tokio::test]
async fn labels_have_limits() {
    let site = Site::new();
    let mut chat = site.open().await;
    for (key, value) in
        [("", "a"), ("a=b", "c"), ("a", "b\n"), (&"k".repeat(65), "a"), ("a", &"v".repeat(257))]
    {
        assert_eq!(kind(chat.label(key, value)), Some(ErrorKind::InvalidInput));
    }
    (0..16).for_each(|n| chat.label(&n.to_string(), "a").unwrap());
    assert_eq!(kind(chat.label("16", "a")), Some(ErrorKind::InvalidInput));
    chat.label("0", "b").unwrap();
    chat.close().await.unwrap();
    let summary = site.summary(ID).await;
    assert_eq!((summary.labels().len(), &*summary.labels()["0"]), (16, "b"));
}

#[tokio::test]
async fn the_title_is_of_the_first_input_that_stays() {
    let site = Site::new();
    site.sim.push(Fault::status(413));
    site.ask("Far too much.").await;
    assert_eq!(site.summary(ID).await.title(), None);
    site.ask(&"é".repeat(100)).await;
    site.ask("Second.").await;
    let mut chat = site.open().await;
    chat.compact().await.unwrap();
    assert_eq!(site.summary(ID).await.title(), Some(&*"é".repeat(80)));
    chat.rewind(0).unwrap();
    chat.ask("Anew.").await.unwrap();
    assert_eq!(site.summary(ID).await.title(), Some("Anew."));
}

#[tokio::test]
async fn a_deadline_makes_work_due() {
    let site = Site::new();
    site.ask("Call job").await;
    assert_eq!(site.summary(ID).await.status(), Status::AwaitingResult);
    site.remote().deny("job", "").await.unwrap();
    site.proceed().await;
    site.ask("Call brief_job").await;
    until(async || site.summary(ID).await.status() == Status::Interrupted).await;
    assert_eq!(
        kind(site.remote().supply("brief_job", "Too late.").await),
        Some(ErrorKind::NotFound)
    );
    assert_eq!((site.proceed().await, site.summary(ID).await.status()), (None, Status::Idle));
}

#[tokio::test]
async fn a_call_whose_turn_died_ahead_of_asking_is_found_once_the_session_was_opened() {
    let site = Site::new();
    site.ask("Call refund").await;
    let journal = site.journal();
    fs::write(site.store.path(ID).unwrap(), &journal[..journal.find(r#"{"asked""#).unwrap()])
        .unwrap();
    assert_eq!(site.summary(ID).await.status(), Status::Interrupted);
    site.open().await.close().await.unwrap();
    assert_eq!(site.summary(ID).await.status(), Status::AwaitingApproval);
}

#[tokio::test]
async fn a_fork_marks_what_it_has_inherited() {
    let site = Site::new();
    let mut chat = site.open().await;
    chat.label("tenant", "acme").unwrap();
    chat.ask("Hi.").await.unwrap();
    let mut fork = chat.fork();
    fork.ask("In memory.").await.unwrap();
    fork.persist(&site.store, "fork").await.unwrap();
    fork.compact().await.unwrap();
    fork.close().await.unwrap();
    let mut fork = site.desk().resume(&site.client, &site.store, "fork").await.unwrap();
    fork.ask("Stored.").await.unwrap();

    let stored = StoredSession::read(&site.store, "fork").await.unwrap();
    assert_eq!((stored.usage(), stored.inherited_usage()), (fork.usage(), chat.usage()));
    let requests = |inherited: bool| {
        let spent =
            stored.events().map(|it| json!(it.event())).filter(|it| it["inherited"] == inherited);
        spent.map(|it| it["usage"]["requests"].as_u64().unwrap()).sum::<u64>()
    };
    assert_eq!((requests(true), requests(false)), (1, 3));
    let found = Query::new().label("tenant", "acme").run(&site.store).await.unwrap();
    let bill: f64 = found.iter().filter_map(|it| it.cost()).sum();
    assert!(found.len() == 2 && (bill - fork.usage().cost().unwrap()).abs() < 1e-9);
}

#[tokio::test]
async fn a_journal_of_format_1_is_found_and_is_not_taken_for_an_old_one() {
    let site = Site::new();
    site.ask("Hi.").await;
    fs::write(site.store.path("old").unwrap(), include_str!("../durable/fixtures/v1.jsonl"))
        .unwrap();
    let all = Query::new().run(&site.store).await.unwrap();
    assert_eq!((all[1].id(), all[1].updated(), all[1].created()), ("old", None, None));
    assert!(all[1].turns() > 0 && all[1].title().is_some());
    let far = SystemTime::now() + std::time::Duration::from_secs(60);
    assert_eq!(Query::new().updated_before(far).run(&site.store).await.unwrap(), all[..1]);
}
