//! Refusals, server-side fallback and fallback credit.

use std::time::Duration;

use indelible::sim::{Answer, Simulator};
use serde_json::{Value, json};

use crate::harness::*;

fn falling_back(sim: &Simulator, models: &[&str]) -> Chat {
    let list: Value = models.iter().map(|id| json!({"model": format!("claude-{id}")})).collect();
    Chat::new(sim).with(json!({"fallbacks": list, "thinking": {"type": "adaptive"}}))
}

#[tokio::test]
async fn a_refusal_has_its_details() {
    let refusal = Answer::refusal().category("cyber").explanation("No.").recommended_model("m");
    let sim = Simulator::start([refusal]);
    let reply = falling_back(&sim, &["opus-5"]).turn().await;
    assert_eq!((&reply["content"], &reply["stop_reason"]), (&json!([]), &json!("refusal")));
    let details = json!({
        "type": "refusal",
        "category": "cyber",
        "explanation": "No.",
        "recommended_model": "m",
        "fallback_credit_token": null,
        "fallback_has_prefill_claim": null,
    });
    assert_eq!(reply["stop_details"], details);
}

#[tokio::test]
async fn fallback_models_are_tried_in_order() {
    let sim = Simulator::with(|request| match request.model() {
        "claude-opus-5" => Answer::text("Yes."),
        _ => Answer::refusal().category("cyber"),
    });
    let mut chat = falling_back(&sim, &["opus-4-8", "opus-5"]);
    let reply = chat.turn().await;
    assert_eq!(reply["model"], "claude-opus-5");
    assert_eq!(types(&reply["content"]), ["fallback", "fallback", "thinking", "text"]);
    assert_eq!(reply["content"][1]["from"]["model"], "claude-opus-4-8");
    assert_eq!(types(&reply["usage"]["iterations"]), ["message", "message", "fallback_message"]);
    chat.say("Again.").await;

    let by_default = Chat::new(&sim).with(json!({"fallbacks": "default"})).turn().await;
    assert_eq!(by_default["model"], "claude-opus-4-8");
    assert_eq!(by_default["stop_reason"], "refusal");
}

#[tokio::test]
async fn after_a_handover_in_mid_stream_only_text_may_go_back() {
    let sim = tolerant();
    sim.push(Answer::text("Sure,").and(Answer::call("read", "{}")).and(Answer::refusal()));
    let chat = falling_back(&sim, &["opus-5"]);
    let stream = chat.clone().with(json!({"stream": true})).send().await;
    assert_eq!(stream.events()[0]["message"]["model"], "claude-fable-5-2");
    assert_eq!(stream.deltas("stop_reason"), "end_turn");
    let blocks = Value::from(last(&sim).reply());
    assert_eq!(types(&blocks), ["thinking", "text", "tool_use", "fallback", "thinking", "text"]);
    let echo = async |kept: &[usize]| {
        let content: Value = kept.iter().map(|index| blocks[index].clone()).collect();
        chat.clone().push(assistant(content)).push(user("Next.")).send().await
    };
    echo(&[1, 3, 4, 5]).await.ok();
    echo(&[0, 1, 3, 4, 5]).await.rejected("a `thinking` block cannot be sent back");
    echo(&[1, 2, 3, 4, 5]).await.rejected("a `tool_use` block cannot be sent back");
    echo(&[0, 4, 5]).await.rejected("cannot be modified");
}

#[tokio::test]
async fn a_sticky_reply_has_no_fallback_block() {
    let sim = Simulator::start([Answer::text("Yes.").sticky()]);
    let reply = falling_back(&sim, &["opus-5"]).turn().await;
    assert_eq!(reply["model"], "claude-opus-5");
    assert_eq!(types(&reply["content"]), ["thinking", "text"]);
    assert_eq!(types(&reply["usage"]["iterations"]), ["fallback_message"]);
}

#[tokio::test]
async fn the_list_of_fallbacks_is_checked() {
    let sim = tolerant();
    let list = |models| falling_back(&sim, models);
    list(&[]).send().await.rejected("1 to 3 entries");
    list(&["sonnet-5"]).send().await.rejected("is not a fallback for");
    list(&["opus-5", "opus-5"]).send().await.rejected("listed twice");
    list(&["opus-4-8"]).push(effort("low")).send().await.rejected("per-turn effort");
    let haiku = list(&["opus-5"]).with(json!({"model": "claude-haiku-5-5"}));
    haiku.send().await.rejected("is not a fallback for");
    haiku.with(json!({"fallbacks": "default"})).send().await.ok();
}

/// A refusal in mid-stream, and the retry that redeems its token.
async fn retry(sim: &Simulator, prefill_claim: bool) -> (Chat, Value) {
    sim.push(Answer::text("Sure, ").and(Answer::refusal().credit(prefill_claim)));
    let chat = Chat::new(sim).with(marked(json!({"system": filler(1000)})));
    let refused = chat.send().await.ok();
    assert_eq!(refused["stop_details"]["fallback_has_prefill_claim"], prefill_claim);
    let token = &refused["stop_details"]["fallback_credit_token"];
    let retry = chat.with(json!({"model": "claude-opus-5", "fallback_credit_token": token}));
    (retry, refused["content"][0].clone())
}

#[tokio::test]
async fn credit_reprices_cache_writes_as_reads() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    let usage = retry(&sim, false).await.0.turn().await["usage"].clone();
    assert_eq!(usage["fallback_credit"]["status"]["type"], "redeemed");
    assert_eq!(usage["cache_creation_input_tokens"], 0);
    assert!(usage["cache_read_input_tokens"].as_u64() > Some(1000));
}

#[tokio::test]
async fn the_refused_content_may_be_appended_only_under_a_claim() {
    let sim = tolerant();
    for (claim, sent, outcome) in [
        (true, "Sure,", "(accepted)"),
        (true, "Sure, ", "trailing whitespace"),
        (true, "Other", "body_mismatch"),
        (false, "Sure,", "continuation_excluded"),
    ] {
        let (mut chat, thinking) = retry(&sim, claim).await;
        let response = chat.push(assistant([thinking, text(sent)])).send().await;
        assert!(response.error().contains(outcome), "{}", response.error());
    }
}

#[tokio::test]
async fn credit_that_does_not_apply_is_an_error_unless_it_is_best_effort() {
    let sim = tolerant();
    let (chat, _) = retry(&sim, false).await;
    let token = &chat.body["fallback_credit_token"];
    let best_effort = json!({"fallback_credit_token": {"token": token, "mode": "best_effort"}});
    let both = chat.clone().with(json!({"fallbacks": "default"}));
    both.send().await.rejected("cannot be combined");
    chat.clone().with(json!({"fallback_credit_token": "x"})).send().await.rejected("malformed");
    for (fields, seconds, reason) in [
        (json!({"system": "Other."}), 0, "body_mismatch"),
        (json!({"tool_choice": {"type": "none"}}), 0, "body_mismatch"),
        (json!({"model": "claude-sonnet-5"}), 0, "invalid_target_model"),
        (json!({}), 300, "expired"),
    ] {
        sim.advance(Duration::from_secs(seconds));
        let chat = chat.clone().with(fields);
        chat.send().await.rejected(reason);
        let reply = chat.with(best_effort.clone()).turn().await;
        assert_eq!(reply["usage"]["fallback_credit"]["status"]["reason"], reason);
    }
}
