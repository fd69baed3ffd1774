//! Conversations that the server holds.

use indelible::sim::{Answer, Fault, Simulator};
use serde_json::{Value, json};

use crate::harness::*;

fn create(sim: &Simulator) -> Chat {
    let fields = json!({"thread": {"type": "create"}, "system": filler(1000)});
    let mut chat = Chat::new(sim).with(fields);
    chat.betas.push("message-threads-2026-08-12");
    chat
}

fn continued(sim: &Simulator, reply: &Value, message: Value) -> Chat {
    let thread = json!({"type": "continue", "previous_message_id": reply["id"]});
    create(sim)
        .with(json!({"thread": thread, "system": null, "tools": null, "messages": [message]}))
}

#[tokio::test]
async fn a_continued_thread_is_checked_cached_and_shown_as_a_whole() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    sim.expect_rejections(1).push(Answer::call("read", "{}").id("t1"));
    let mut reply = create(&sim).turn().await;
    continued(&sim, &reply, user("No result.")).send().await.rejected("without `tool_result`");
    reply = continued(&sim, &reply, user([marked(result("t1", "text"))])).turn().await;
    for _ in 0..5 {
        let earlier = last(&sim);
        reply = continued(&sim, &reply, user([marked(text("More."))])).turn().await;
        assert!(last(&sim).extends(&earlier));
        assert!(last(&sim).stats().cache_read() > 1000);
    }
    let messages = last(&sim).messages();
    assert_eq!((messages.len(), last(&sim).offered().len()), (13, 2));
    let unmarked = Value::from(messages).to_string().replace(r#"{"type":"ephemeral"}"#, "null");
    let messages: Value = serde_json::from_str(&unmarked).unwrap();
    create(&sim).with(json!({"messages": messages})).turn().await;
}

#[tokio::test]
async fn a_misused_thread_is_rejected_with_its_code() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    sim.expect_rejections(6);
    let next = continued(&sim, &create(&sim).turn().await, user("More."));
    next.clone().with(json!({"system": "A"})).send().await.rejected("system: not permitted");
    let other = next.clone().with(json!({"model": "claude-opus-5"}));
    assert_eq!(other.send().await.code(), "thread_fingerprint_mismatch");
    assert_eq!(next.clone().without(BINDING).send().await.code(), "thread_fingerprint_mismatch");
    next.send().await.ok();
    assert_eq!(next.send().await.code(), "thread_already_continued");
    sim.push(Answer::refusal());
    for reply in [json!({"id": "msg_0"}), create(&sim).turn().await] {
        let response = continued(&sim, &reply, user("More.")).send().await;
        assert_eq!((response.status, response.code()), (404, "thread_not_found"));
    }
}

#[tokio::test]
async fn a_thread_that_the_test_spoiled_is_not_held_against_the_client() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    let next = async || {
        continued(&sim, &create(&sim).turn().await, user("More.")).with(json!({"stream": true}))
    };
    let chat = next().await;
    sim.expire_threads();
    assert_eq!(chat.send().await.code(), "thread_not_found");

    let chat = next().await;
    sim.push(Fault::cut_after(2));
    chat.send().await.ok();
    assert_eq!(chat.send().await.code(), "thread_already_continued");

    let chat = next().await;
    sim.push(Fault::stall_after(2));
    let _stalled = chat.post("/v1/messages").send().await.unwrap();
    assert_eq!(chat.send().await.code(), "thread_continue_in_flight");
}
