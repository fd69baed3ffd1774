//! Thinking that is bound to another conversation, which only a server can bring about.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};
use indelible::{ErrorKind, FileStore};
use serde_json::json;

use crate::harness::*;

const PATH: &str = "messages.1.content.0";

/// A simulator whose first reply was signed under another system prompt.
async fn with_stale_reply() -> Simulator {
    let signer = Simulator::start([done()]);
    let other = session! { model = "claude-fable-5-2", system = "Another prompt." };
    other.start(&signer.client()).ask("One.").await.unwrap();

    let sim = Simulator::with(|_| done());
    sim.push(whole(json!(last(&signer).reply()), "end_turn"));
    sim
}

fn behavior(request: &Request) -> String {
    let body = request.json();
    body["thinking"]["block_binding"]["prefix_mismatch_behavior"].as_str().unwrap().to_owned()
}

fn mismatch() -> Answer {
    let message = format!(
        "{PATH}: Invalid `signature` in `thinking` block. The block is bound to a different \
         conversation."
    );
    Fault::status(400).error("invalid_request_error", message).into()
}

#[tokio::test]
async fn under_error_a_mismatch_is_typed_names_the_block_and_compaction_is_the_way_on() {
    let sim = with_stale_reply().await;
    sim.expect_rejections(2).expect_mismatches(2);
    let agent = session! { model = "claude-fable-5-2", system = PROMPT, on_mismatch = error };
    let mut chat = agent.start(&sim.client());
    chat.ask("One.").await.unwrap();

    let error = chat.ask("Two.").await.unwrap_err();
    assert_eq!((error.kind(), error.block()), (ErrorKind::PrefixMismatch, Some(PATH)));
    assert_eq!((error.input().unwrap().text().as_str(), sim.requests().len()), ("Two.", 2));

    assert!(chat.compact().await.unwrap());
    chat.ask("Two.").await.unwrap();
    assert_eq!(last(&sim).stats().mismatches(), 0);
}

#[tokio::test]
async fn recovery_retries_once_with_drop_block_reports_it_and_stores_the_choice() {
    let sim = with_stale_reply().await;
    sim.expect_rejections(1).expect_mismatches(4);
    let folder = tempfile::tempdir().unwrap();
    let store = FileStore::new(folder.path());
    let mut chat = Clerk::default().open(&sim.client(), &store, "s").await.unwrap();
    chat.ask("One.").await.unwrap();

    let seen = watch(chat.ask("Two.")).await;
    let dropped = pick!(seen, Event::ThinkingDropped { path, reason, .. } => (&**path, &**reason));
    assert_eq!(dropped, [(PATH, "prefix_binding_mismatch")]);
    assert_eq!(seen.outcome.unwrap().usage().thinking_dropped(), 1);

    let seen = watch(chat.ask("Three.")).await;
    assert_eq!(pick!(seen, Event::ThinkingDropped { .. } => ()), []);
    chat.close().await.unwrap();
    let mut chat = Clerk::default().open(&sim.client(), &store, "s").await.unwrap();
    chat.ask("Four.").await.unwrap();

    let behaviors: Vec<String> = sim.requests().iter().map(behavior).collect();
    assert_eq!(behaviors, ["error", "error", "drop_block", "drop_block", "drop_block"]);
    assert_eq!(last(&sim).stats().thinking_lost(), 1, "later thinking stays valid");
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn declared_drop_block_never_meets_the_error() {
    let sim = with_stale_reply().await;
    sim.expect_mismatches(1);
    let agent = session! { model = "claude-fable-5-2", system = PROMPT, on_mismatch = drop_block };
    let mut chat = agent.start(&sim.client());
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap();

    assert_eq!(behavior(&sim.requests()[0]), "drop_block");
    assert_eq!(chat.usage().thinking_dropped(), 1);
}

#[tokio::test]
async fn with_thinking_off_recovery_removes_the_thinking_for_good() {
    let update = Answer::progress("Looking.").and(done());
    let sim = Simulator::start([update, mismatch(), done(), done()]);
    let agent = session! { model = "claude-sonnet-5-5", system = PROMPT, thinking(off) };
    let mut chat = agent.start(&sim.client());
    chat.instruct("Be brief.");
    chat.ask("One.").await.unwrap();
    let seen = watch(chat.ask("Two.")).await;
    chat.ask("Three.").await.unwrap();

    assert_eq!(pick!(seen, Event::ThinkingDropped { .. } => ()).len(), 1);
    assert_eq!(kinds(&sim.requests()[1].messages()[2]), ["thinking", "text"]);
    assert_eq!(kinds(&last(&sim).messages()[2]), ["text"]);
    assert_eq!(last(&sim).system_texts(), [PROMPT, "Be brief."]);
    assert_grows(&sim.requests()[2..]);
}

#[tokio::test]
async fn a_mismatch_that_nothing_cures_ends_the_turn_and_no_body_is_sent_twice() {
    let (sim, mut chat) = start([done()]);
    sim.on_request(|_| mismatch());
    chat.ask("One.").await.unwrap();
    assert_eq!(chat.ask("Two.").await.unwrap_err().kind(), ErrorKind::PrefixMismatch);

    let requests = sim.requests();
    let bodies: std::collections::HashSet<&str> = requests.iter().map(Request::body).collect();
    assert_eq!((requests.len(), bodies.len()), (4, 4));
}

#[tokio::test]
async fn stale_thinking_that_the_api_lets_pass_is_reported() {
    let allowed = json!({"type": "thinking_mismatch_allowed", "path": "messages.1.content.0"});
    let message = json!({
        "content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn",
        "input_transformations": [allowed],
    });
    let events =
        [json!({"type": "message_start", "message": message}), json!({"type": "message_stop"})];
    let (_sim, mut chat) = start([stream_of(&events)]);
    let seen = watch(chat.ask("One.")).await;
    assert_eq!(pick!(seen, Event::ThinkingStale { path, .. } => &**path), ["messages.1.content.0"]);
    assert_eq!(chat.usage().thinking_dropped(), 0);
}
