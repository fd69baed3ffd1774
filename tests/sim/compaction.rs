//! Compaction in its three forms, and context editing.

use indelible::sim::{Answer, Fault, Simulator};
use serde_json::{Value, json};

use crate::harness::*;

/// Asks for a summary of the first `count` messages.
async fn summarize(chat: &Chat, count: usize) -> Response {
    let mut chat = chat.clone().with(json!({"compaction": {"type": "summarize"}}));
    chat.messages().truncate(count);
    chat.send().await
}

/// The chat with its first `count` messages replaced by their summary.
async fn compacted(chat: &Chat, count: usize) -> Chat {
    let block = summarize(chat, count).await.ok()["content"].clone();
    let mut chat = chat.clone();
    chat.messages().splice(..count, [assistant(block)]);
    chat
}

async fn three_turns(sim: &Simulator) -> Chat {
    let mut chat = Chat::new(sim);
    chat.turn().await;
    chat.say("Two.").await;
    chat.say("Three.").await;
    chat
}

fn at_threshold(sim: &Simulator, pause: bool) -> Chat {
    let trigger = json!({"type": "input_tokens", "value": 50_000});
    let edit =
        json!({"type": "compact_20260112", "trigger": trigger, "pause_after_compaction": pause});
    Chat::new(sim).with(json!({"context_management": {"edits": [edit]}}))
}

#[tokio::test]
async fn a_summary_on_demand_is_signed_billed_apart_and_takes_no_answer() {
    let sim = Simulator::start([]);
    sim.on_summary(|request| Answer::text(format!("They said {}", request.user_text())));
    let reply = summarize(&Chat::new(&sim), 1).await.ok();
    assert!(last(&sim).is_summary());
    assert_eq!(reply["stop_reason"], "compaction");
    assert_eq!(reply["content"][0]["content"], "They said Hello.");
    assert!(reply["content"][0]["signature"].is_string());
    assert_eq!(reply["usage"]["input_tokens"], 0);
    assert_eq!(types(&reply["usage"]["iterations"]), ["compaction"]);
    assert_eq!(reply["usage"]["iterations"][0]["input_tokens"], sim.stats().input());
}

#[tokio::test]
async fn a_kept_tail_keeps_its_thinking_through_any_number_of_summaries() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    let chat = three_turns(&sim).await;
    for count in 1..=6 {
        let mut once = compacted(&chat, count).await;
        once.say("Four.").await;
        let mut twice = compacted(&once, 2).await;
        twice.say("Five.").await;
        assert_eq!(twice.say("Six.").await["input_transformations"], json!([]));
    }
}

#[tokio::test]
async fn a_kept_tail_loses_its_thinking_if_a_condition_is_broken() {
    let sim = tolerant();
    let mut chat = three_turns(&sim).await;
    chat.push(user("Four."));
    let good = compacted(&chat, 2).await;
    good.send().await.ok();

    good.clone().with(json!({"system": "Other."})).send().await.rejected(STALE);
    let mut gap = good.clone();
    gap.messages().drain(1..3);
    gap.send().await.rejected(STALE);
    let mut omitted = good.clone();
    omitted.messages().remove(0);
    omitted.send().await.rejected(STALE);
    let unchecked = compacted(&chat.clone().with(json!({"model": "claude-opus-5"})), 2).await;
    unchecked.with(json!({"model": "claude-fable-5-2"})).send().await.rejected(STALE);

    let mut split = Chat::new(&sim);
    split.say("And hello again.").await;
    compacted(&split, 1).await.push(user("Next.")).send().await.rejected(STALE);
}

#[tokio::test]
async fn a_lone_summary_may_change_the_prefix_and_the_model_carries_on() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    let mut chat = compacted(&three_turns(&sim).await, 6).await.with(json!({"system": "New."}));
    chat.turn().await;
    assert_eq!(chat.say("Next.").await["input_transformations"], json!([]));
}

#[tokio::test]
async fn tool_changes_survive_a_summary_and_instructions_do_not() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    let mut chat = Chat::new(&sim);
    chat.push(effort("low"));
    chat.push(system([text("Be kind."), change("removal", "write"), define(tool("lint"))]));
    chat.turn().await;
    let mut chat = compacted(&chat, 4).await;
    let changes = json!([change("removal", "write"), define(tool("lint"))]);
    assert_eq!(chat.messages()[0]["content"][0]["tool_changes"], changes);
    chat.say("Next.").await;
    let request = last(&sim);
    assert_eq!(request.offered(), ["read", "lint"]);
    assert_eq!((request.effort(), request.system_texts().len()), (Some("high"), 1));
}

#[tokio::test]
async fn a_misused_summary_is_rejected_with_its_code() {
    let sim = tolerant();
    let mut lone = compacted(&Chat::new(&sim), 1).await;
    assert_eq!(summarize(&lone, 1).await.code(), "compaction_nothing_to_summarize");
    let block = lone.messages()[0]["content"][0].clone();
    for (messages, code) in [
        (json!([user("Hi"), assistant([block.clone()])]), "compaction_block_misplaced"),
        (
            json!([assistant([and(block.clone(), "signature", "x")])]),
            "compaction_signature_invalid",
        ),
        (json!([assistant([and(block.clone(), "content", "x")])]), "compaction_content_mismatch"),
    ] {
        assert_eq!(lone.clone().with(json!({"messages": messages})).send().await.code(), code);
    }
    let threshold = at_threshold(&sim, false).with(json!({"messages": [assistant([block])]}));
    threshold.send().await.rejected("cannot be combined with `compact_20260112`");
    lone.without("compact-2026-09-04").send().await.rejected("'compaction'");
}

#[tokio::test]
async fn a_summary_on_demand_can_fail() {
    let sim = Simulator::start([]);
    let chat = Chat::new(&sim);
    for (answer, stop) in [
        (Answer::empty(), "end_turn"),
        (Answer::text("So f").stop("max_tokens"), "max_tokens"),
        (Answer::call("read", "{}"), "tool_use"),
        (Answer::refusal(), "refusal"),
    ] {
        sim.push_summary(answer);
        let reply = summarize(&chat, 1).await.ok();
        assert_eq!((&reply["content"], &reply["stop_reason"]), (&json!([]), &json!(stop)));
    }
    sim.push_summary(Fault::status(529).code("compaction_unavailable"));
    assert_eq!(summarize(&chat, 1).await.code(), "compaction_unavailable");
}

#[tokio::test]
async fn a_clients_own_summary_request_takes_no_answer() {
    let sim = Simulator::start([Answer::text("Ordinary.")]);
    sim.push_summary(Answer::text("Summary."));
    let mut chat = Chat::new(&sim);
    chat.push(user("Summarize the conversation so far, briefly."));
    assert_eq!(chat.turn().await["content"][1], text("Summary."));
    chat.push(user("Go on."));
    assert_eq!(chat.turn().await["content"][1], text("Ordinary."));
}

#[tokio::test]
async fn past_the_threshold_the_prefix_restarts_at_the_block() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    let mut chat = at_threshold(&sim, false);
    assert_eq!(types(&chat.turn().await["content"]), ["thinking", "text"]);
    let reply = chat.say(&filler(50_000)).await;
    assert_eq!(types(&reply["content"]), ["compaction", "thinking", "text"]);
    assert_eq!(types(&reply["usage"]["iterations"]), ["compaction", "message"]);
    assert!(reply["usage"]["input_tokens"].as_u64().unwrap() < 100);
    assert!(last(&sim).stats().input() > 50_000);
    assert_eq!(types(&chat.say("With the old messages.").await["content"]), ["thinking", "text"]);
    chat.messages().drain(..3);
    assert_eq!(chat.say("Without them.").await["input_transformations"], json!([]));
}

#[tokio::test]
async fn a_threshold_compaction_can_pause_and_can_come_to_nothing() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    sim.compaction_trigger(500).push_summary(Answer::empty());
    let mut chat = at_threshold(&sim, true);
    let failed = chat.say(&filler(500)).await;
    assert_eq!(failed["stop_reason"], "compaction");
    assert_eq!(failed["content"][0]["content"], Value::Null);
    chat.turn().await;
    assert!(last(&sim).stats().input() > 500);

    let reply = chat.say("Again.").await;
    assert_eq!(types(&reply["content"]), ["compaction"]);
    assert_eq!(chat.turn().await["stop_reason"], "end_turn");
    assert!(last(&sim).stats().input() < 500);
}

#[tokio::test]
async fn old_tool_results_are_cleared_as_the_options_say() {
    let sim = tolerant();
    let mut chat = Chat::new(&sim);
    for id in ["a", "b", "c", "d", "e"] {
        chat.push(assistant([call(id)])).push(user([result(id, filler(1000))]));
    }
    let uses = |value: u32| json!({"type": "tool_uses", "value": value});
    let edit = json!({"type": "clear_tool_uses_20250919", "trigger": uses(4)});
    for (key, value, cleared) in [
        ("trigger", uses(4), 2),
        ("trigger", uses(5), 0),
        ("trigger", json!({"type": "input_tokens", "value": 5000}), 2),
        ("keep", uses(1), 4),
        ("exclude_tools", json!(["read"]), 0),
        ("clear_at_least", json!({"type": "input_tokens", "value": 2001}), 0),
    ] {
        let edits = json!({"edits": [and(edit.clone(), key, value)]});
        let reply = chat.clone().with(json!({"context_management": edits})).turn().await;
        let applied = &reply["context_management"]["applied_edits"][0];
        assert_eq!(applied["cleared_tool_uses"].as_u64().unwrap_or(0), cleared, "{key}");
        assert_eq!(last(&sim).stats().input() / 1000, 5 - cleared, "{key}");
    }
}

#[tokio::test]
async fn clearing_thinking_misses_the_cache_from_there_and_invalidates_nothing() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    let edits = json!({"edits": [{"type": "clear_thinking_20251015"}]});
    let fields = json!({"context_management": edits, "system": filler(1000)});
    let mut chat = Chat::new(&sim).with(marked(fields));
    chat.turn().await;
    assert_eq!(chat.say("Two.").await["context_management"]["applied_edits"], json!([]));
    let reply = chat.say("Three.").await;
    assert_eq!(reply["context_management"]["applied_edits"][0]["cleared_thinking_turns"], 1);
    assert_eq!(last(&sim).stats().cache_read(), sim.requests()[0].stats().cache_write());
}
