//! A worker that takes up what is `Interrupted` leaves nothing undone, and then finds nothing more.

use std::fs;

use indelible::ErrorKind::{ApprovalNeeded, Refusal, ResultNeeded, Store};
use indelible::prelude::*;
use indelible::sim::Answer;
use indelible::{Query, Remote, Status, StoredSession};

use crate::desk::{ID, Site, kind};

/// One pass of the loop in the manual, behind which nothing may be due. Gives the status by then.
async fn recover(site: &Site) -> Status {
    assert_eq!(site.summary(ID).await.status(), Status::Interrupted);
    let mut chat = site.open().await;
    if chat.status() == Status::Interrupted {
        let _ = chat.proceed().await;
    }
    chat.close().await.unwrap();
    let status = site.summary(ID).await.status();
    assert!(status != Status::Interrupted && status == site.open().await.status());
    status
}

#[tokio::test]
async fn an_approved_call_runs_while_another_still_waits() {
    for (other, status) in [("job", Status::AwaitingResult), ("refund2", Status::AwaitingApproval)]
    {
        let site = Site::new();
        assert_eq!(site.ask(&format!("Call refund {other}")).await, Some(ApprovalNeeded));
        site.remote().approve("refund").await.unwrap();
        site.open().await.close().await.unwrap();
        assert_eq!((recover(&site).await, site.tools.log()), (status, vec!["refund 100".into()]));
    }
}

#[tokio::test]
async fn an_answer_that_frees_no_other_call_makes_nothing_due() {
    let site = Site::new();
    assert_eq!(site.ask("Call job job2").await, Some(ResultNeeded));
    let mut chat = site.open().await;
    chat.supply("job", "Done.").await.unwrap();
    assert_eq!(chat.status(), Status::AwaitingResult);
}

#[tokio::test]
async fn a_call_that_was_cut_off_is_seen_to_while_another_waits() {
    let site = Site::new();
    let mut chat = site.open().await;
    let both_began = crate::desk::until(async || site.events("call_waiting").await.len() == 1);
    tokio::select! {
        _ = chat.ask("Call slow job").into_future() => unreachable!(),
        () = both_began => {}
    }
    chat.close().await.unwrap();
    assert_eq!(recover(&site).await, Status::AwaitingResult);
    assert_eq!(site.events("tool_finished").await[0]["id"], "slow");
}

#[tokio::test]
async fn words_after_a_refusal_begin_a_new_turn() {
    let site = Site::new();
    site.sim.push(Answer::refusal());
    assert_eq!(site.ask("Something bad.").await, Some(Refusal));
    site.remote().steer("Something else.").await.unwrap();
    assert_eq!(recover(&site).await, Status::Idle);
    assert_eq!(site.last().user_text(), "Something else.");
}

#[tokio::test]
async fn a_call_that_waits_without_a_record_is_found_once_its_session_was_opened() {
    let site = Site::new();
    site.ask("Hi.").await;
    let old = include_str!("../durable/fixtures/v1.jsonl").rsplit_once(r#"{"approved""#).unwrap().0;
    fs::write(site.store.path("old").unwrap(), old).unwrap();
    /// Pays an order back.
    #[tool]
    fn refund() {}
    let agent = session! { model = "claude-opus-5-5", system = "Hi.", tools(refund(approve)) };
    agent.resume(&site.client, &site.store, "old").await.unwrap().close().await.unwrap();

    let waiting = Query::new().status(Status::AwaitingApproval).run(&site.store).await.unwrap();
    let pending = StoredSession::read(&site.store, waiting[0].id()).await.unwrap().pending();
    Remote::new(&site.store, "old").approve(pending[0].id()).await.unwrap();
}

#[tokio::test]
async fn nothing_runs_while_the_inbox_cannot_be_read() {
    let site = Site::new();
    site.ask("Call refund").await;
    let mut chat = site.open().await;
    chat.approve("refund").await.unwrap();

    // A denial could be in there.
    let inbox = site.store.path(ID).unwrap().with_extension("inbox");
    fs::write(&inbox, "").unwrap();
    assert_eq!([kind(chat.proceed().await), kind(chat.save().await)], [Some(Store); 2]);
    drop(chat);
    assert_eq!(kind(site.desk().open(&site.client, &site.store, ID).await), Some(Store));
    assert_eq!(site.tools.log(), [""; 0]);

    fs::remove_file(&inbox).unwrap();
    assert_eq!(recover(&site).await, Status::Idle);
}
