//! Calls that wait for a person.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, FileStore};

use crate::harness::*;

#[agent(model = "claude-fable-5-2", system = PROMPT, tools(self.desk.read, self.desk.write(approve)))]
#[derive(Default)]
struct Guarded {
    desk: Desk,
}

fn write(name: &str) -> Answer {
    call("write", name).id(name)
}

/// A session whose turn has stopped at the calls of `reply`.
async fn waiting_on(reply: Answer) -> (Simulator, Session<Guarded>) {
    let sim = Simulator::start([reply, done()]);
    let mut chat = Guarded::default().start(&sim.client());
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
    (sim, chat)
}

#[tokio::test]
async fn an_approved_call_runs_at_proceed_and_its_neighbours_do_not_wait() {
    let (sim, mut chat) = waiting_on(write("a").and(call("read", "b"))).await;
    let [pending] = &chat.pending()[..] else { panic!("{:?}", chat.pending()) };
    assert_eq!((pending.id(), pending.name(), pending.input()), ("a", "write", r#"{"name":"a"}"#));

    chat.approve("a").await.unwrap();
    assert_eq!((chat.pending().len(), chat.agent().desk.log()), (0, vec!["read b".into()]));
    chat.proceed().await.unwrap();
    assert_eq!(results(&last(&sim)), ["wrote a", "record b"]);
}

#[tokio::test]
async fn each_call_needs_its_own_decision_and_a_denial_gives_the_reason() {
    let (sim, mut chat) = waiting_on(write("a").and(write("b"))).await;
    chat.approve("a").await.unwrap();
    let error = chat.proceed().await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "a call of `write` waits for approval; `approve` or `deny` each of `pending()`, then \
         `proceed()`"
    );

    chat.deny("b", "Too risky.").await.unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(results(&last(&sim)), ["wrote a", "error: A person denied this call. Too risky."]);
    assert_eq!(chat.agent().desk.log(), ["write a"]);
}

#[tokio::test]
async fn asking_meanwhile_fails_and_appends_nothing() {
    let (sim, mut chat) = waiting_on(write("a")).await;
    assert_eq!(chat.ask("Lost.").await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
    chat.approve("a").await.unwrap();
    assert_eq!(chat.ask("Lost.").await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);

    chat.proceed().await.unwrap();
    assert!(!last(&sim).body().contains("Lost."));
}

#[tokio::test]
async fn a_withdrawal_stops_an_approved_call_that_has_not_started() {
    let (sim, mut chat) = waiting_on(write("a")).await;
    chat.approve("a").await.unwrap();
    chat.withdraw(Guarded::TOOLS.write);
    chat.proceed().await.unwrap();

    assert_eq!(chat.agent().desk.log(), [""; 0]);
    assert!(results(&last(&sim))[0].contains("not available"));
}

#[tokio::test]
async fn only_a_waiting_call_can_be_decided_and_a_denial_is_final() {
    let (_sim, mut chat) = waiting_on(write("a").and(call("read", "b").id("b"))).await;
    chat.deny("a", "No.").await.unwrap();
    for id in ["a", "b", "unknown"] {
        assert_eq!(chat.approve(id).await.unwrap_err().kind(), ErrorKind::NotFound, "{id}");
    }
    chat.ask("Something else.").await.unwrap();
    assert_eq!(chat.agent().desk.log(), ["read b"]);
}

#[tokio::test]
async fn an_approval_does_not_cover_the_next_call() {
    let sim = Simulator::start([write("a"), write("b")]);
    let mut chat = Guarded::default().start(&sim.client());
    chat.ask("Go.").await.unwrap_err();
    chat.approve("a").await.unwrap();

    assert_eq!(chat.proceed().await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
    assert_eq!(chat.agent().desk.log(), ["write a"]);
}

#[tokio::test]
async fn a_fork_does_not_inherit_an_approval() {
    let (_sim, mut chat) = waiting_on(write("a")).await;
    chat.approve("a").await.unwrap();
    assert_eq!(chat.fork().proceed().await.unwrap_err().kind(), ErrorKind::ApprovalNeeded);
    chat.proceed().await.unwrap();
    assert_eq!(chat.agent().desk.log(), ["write a"]);
}

#[tokio::test]
async fn the_wait_and_the_decision_survive_restarts() {
    let (sim, mut chat) = waiting_on(write("a")).await;
    let folder = tempfile::tempdir().unwrap();
    let store = FileStore::new(folder.path());
    chat.persist(&store, "s").await.unwrap();
    chat.close().await.unwrap();

    let mut chat = Guarded::default().resume(&sim.client(), &store, "s").await.unwrap();
    let pending = chat.pending();
    chat.approve(pending[0].id()).await.unwrap();
    chat.close().await.unwrap();

    let mut chat = Guarded::default().resume(&sim.client(), &store, "s").await.unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(chat.agent().desk.log(), ["write a"]);
}
