//! Context editing by the server, and counting tokens.

use indelible::prelude::*;
use indelible::sim::Simulator;
use serde_json::json;

use crate::compaction::{ask_all, obliging};
use crate::harness::*;
use crate::has_beta;

#[tokio::test]
async fn every_option_is_sent_with_the_clearing_of_thinking_first() {
    let sim = obliging();
    let agent = clerk! {
        model = "claude-fable-5-2",
        tools(self.desk.read, self.desk.write as save),
        compact(threshold),
        clear_tool_uses(at = 30_000, keep = 5, at_least = 1000, exclude(save), inputs(read)),
        clear_thinking(keep = 2),
    };
    agent.start(&sim.client()).ask("Go.").await.unwrap();

    let edits = &last(&sim).json()["context_management"]["edits"];
    let turns = json!({"type": "thinking_turns", "value": 2});
    assert_eq!(edits[0], json!({"type": "clear_thinking_20251015", "keep": turns}));
    let uses = json!({
        "type": "clear_tool_uses_20250919",
        "trigger": {"type": "input_tokens", "value": 30_000},
        "keep": {"type": "tool_uses", "value": 5},
        "clear_at_least": {"type": "input_tokens", "value": 1000},
        "exclude_tools": ["save"],
        "clear_tool_inputs": ["read"],
    });
    assert_eq!((&edits[1], &edits[2]["type"]), (&uses, &json!("compact_20260112")));
    assert!(has_beta(&last(&sim), "context-management-2025-06-27"));
}

#[tokio::test]
async fn options_that_are_left_out_are_left_to_the_api() {
    let sim = obliging();
    let agent = clerk! {
        model = "claude-fable-5-2", tools(self.desk.read), clear_tool_uses, clear_thinking(keep = all)
    };
    agent.start(&sim.client()).ask("Go.").await.unwrap();
    let edits = json!([
        {"type": "clear_thinking_20251015", "keep": "all"},
        {"type": "clear_tool_uses_20250919"},
    ]);
    assert_eq!(last(&sim).json()["context_management"]["edits"], edits);
}

#[tokio::test]
async fn applied_edits_are_reported_and_the_whole_history_is_still_sent() {
    let sim = obliging();
    let agent = clerk! {
        model = "claude-fable-5-2",
        tools(self.desk.read),
        clear_tool_uses(after = 2, keep = 1, inputs),
        clear_thinking(keep = 1),
    };
    let mut chat = agent.start(&sim.client());
    ask_all(&mut chat, &[&*format!("Read {}", filler(100)); 3]).await;
    let seen = watch(chat.ask("Fourth.")).await;

    let edits = pick!(seen, Event::ContextEdited { edit, cleared, tokens, .. } => (&**edit, *cleared, *tokens > 0));
    assert_eq!(
        edits,
        [("clear_thinking_20251015", 2, true), ("clear_tool_uses_20250919", 2, true)]
    );
    assert_eq!(last(&sim).json()["context_management"]["edits"][1]["clear_tool_inputs"], true);
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn a_count_measures_the_conversation_and_changes_nothing() {
    let sim = obliging();
    let agent = clerk! {
        model = "claude-fable-5-2",
        tools(self.desk.read),
        task_budget = 20_000,
        fallback = default,
        threads,
        fast,
        compact(threshold),
        extra = r#"{"service_tier": "auto"}"#,
    };
    let mut chat = agent.start(&sim.client());
    let empty = chat.count_tokens().await.unwrap();
    chat.ask(filler(1000)).await.unwrap();
    let (before, usage) = (transcript(&chat), chat.usage().clone());
    chat.instruct("Be brief.");
    let full = chat.count_tokens().await.unwrap();

    assert!((1000..1200).contains(&(full - empty)), "{empty}, then {full}");
    assert_eq!(last(&sim).path(), "/v1/messages/count_tokens");
    assert_eq!((transcript(&chat), chat.usage()), (before, &usage));
    chat.ask("Two.").await.unwrap();
    assert_eq!(roles(&last(&sim)), "uaus");
}

#[tokio::test]
async fn counting_leaves_a_call_that_waits_for_approval_waiting() {
    let sim = Simulator::start([call("write", "a")]);
    let agent = clerk! { model = "claude-fable-5-2", tools(self.desk.write(approve)) };
    let mut chat = agent.start(&sim.client());
    chat.ask(filler(1000)).await.unwrap_err();

    assert!(chat.count_tokens().await.unwrap() > 1000);
    assert_eq!(chat.pending().len(), 1);
}
