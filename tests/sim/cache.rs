//! The prompt cache, as `usage` and `diagnostics` show it.

use std::time::Duration;

use indelible::sim::{Simulator, Stats};
use serde_json::{Value, json};

use crate::harness::*;

/// 1,000 tokens each of tools, system and message, with a breakpoint behind each.
fn three_parts(sim: &Simulator) -> Chat {
    Chat::new(sim).with(json!({
        "tools": [marked(and(tool("read"), "description", filler(988)))],
        "system": [marked(text(&filler(1000)))],
        "messages": [user([marked(text(&filler(1000)))])],
    }))
}

fn automatic(sim: &Simulator) -> Chat {
    Chat::new(sim).with(marked(json!({"messages": [user(filler(1000))]})))
}

async fn billed(sim: &Simulator, chat: &Chat) -> Stats {
    chat.send().await.ok();
    last(sim).stats()
}

#[tokio::test]
async fn each_request_reads_what_the_last_one_wrote() {
    let sim = tolerant();
    let mut chat = automatic(&sim);
    chat.push(reminder(filler(50))).turn().await;
    let first = last(&sim).stats();
    assert_eq!((first.cache_read(), first.input()), (0, 50));
    chat.say("More.").await;
    let second = last(&sim).stats();
    assert_eq!((second.cache_read(), second.input()), (first.cache_write(), 0));
    assert!(second.cache_write() < 50, "a cleared reminder is free");
}

#[tokio::test]
async fn nothing_is_cached_without_a_marker_or_below_the_minimum() {
    let sim = tolerant();
    for fields in [json!({"cache_control": null}), json!({"model": "claude-haiku-4-5"})] {
        let stats = billed(&sim, &automatic(&sim).with(fields)).await;
        assert_eq!(stats.cache_write(), 0);
        assert!(stats.input() > 1000);
    }
}

#[tokio::test]
async fn a_change_invalidates_its_part_and_those_behind_it() {
    let format = json!({"type": "json_schema", "schema": {"type": "string"}});
    let budget = json!({"type": "tokens", "total": 20_000});
    let cases = [
        (json!({"max_tokens": 9, "output_config": {"effort": "high"}}), 3),
        (on_mismatch("error"), 3),
        (json!({"tool_choice": {"type": "none"}}), 2),
        (json!({"output_config": {"effort": "low"}}), 2),
        (json!({"output_config": {"format": format}}), 2),
        (json!({"output_config": {"task_budget": budget}}), 2),
        (json!({"messages": [user([marked(text(&filler(1000))), image(false)])]}), 2),
        (json!({"speed": "fast"}), 1),
        (json!({"system": "Other."}), 1),
        (json!({"tools": [tool("read")]}), 0),
        (json!({"model": "claude-mythos-5-2"}), 0),
    ];
    for (fields, parts_kept) in cases {
        let sim = tolerant();
        billed(&sim, &three_parts(&sim)).await;
        let stats = billed(&sim, &three_parts(&sim).with(fields.clone())).await;
        assert_eq!((stats.cache_read() + 500) / 1000, parts_kept, "{fields}");
    }
}

#[tokio::test]
async fn key_order_in_a_schema_counts() {
    let sim = tolerant();
    let chat = three_parts(&sim);
    for schema in [r#""type":"object","required":[]"#, r#""required":[],"type":"object""#] {
        let body = chat.body.to_string().replace(r#""type":"object""#, schema);
        let reply = Response::of(chat.post("/v1/messages").body(body)).await.ok();
        assert_eq!(reply["usage"]["cache_read_input_tokens"], 0);
    }
}

#[tokio::test]
async fn a_deferred_tool_costs_nothing_until_it_is_added() {
    let sim = tolerant();
    let mut chat = three_parts(&sim);
    let whole = billed(&sim, &chat).await.cache_write();
    chat.body["tools"].as_array_mut().unwrap().push(and(
        deferred("big"),
        "description",
        filler(500),
    ));
    let stats = billed(&sim, &chat).await;
    assert_eq!((stats.cache_read(), stats.input()), (whole, 0));
    let stats = billed(&sim, chat.push(system([change("addition", "big")]))).await;
    assert_eq!((stats.cache_read(), stats.input() / 100), (whole, 5));
}

#[tokio::test]
async fn a_read_looks_back_twenty_positions_and_a_run_of_calls_is_one() {
    let texts = |count| vec![user(vec![text("a"); count])];
    let ids = || (0..30).map(|n| format!("t{n}"));
    let round = vec![
        assistant(ids().map(|id| call(&id)).collect::<Value>()),
        user(ids().map(|id| result(&id, "ok")).collect::<Value>()),
    ];
    for (added, is_hit) in [(texts(19), true), (texts(20), false), (round, true)] {
        let sim = tolerant();
        let mut chat = automatic(&sim);
        billed(&sim, &chat).await;
        chat.messages().extend(added);
        assert_eq!(billed(&sim, &chat).await.cache_read() > 0, is_hit);
    }
}

#[tokio::test]
async fn the_two_lifetimes_are_billed_and_expire_apart() {
    let sim = tolerant();
    let system = [marked_1h(text(&filler(2000)))];
    let chat = automatic(&sim).with(json!({"tools": null, "system": system}));
    let split = json!({"ephemeral_1h_input_tokens": 2000, "ephemeral_5m_input_tokens": 1000});
    assert_eq!(chat.send().await.ok()["usage"]["cache_creation"], split);
    for (minutes, read) in [(4, 3000), (4, 3000), (6, 2000), (61, 0)] {
        sim.advance(Duration::from_secs(60 * minutes));
        assert_eq!(billed(&sim, &chat).await.cache_read(), read);
    }
}

#[tokio::test]
async fn no_output_warms_the_cache_and_takes_no_answer() {
    let sim = Simulator::start([]);
    let reply = automatic(&sim).with(json!({"max_tokens": 0})).turn().await;
    assert_eq!((&reply["content"], &reply["stop_reason"]), (&json!([]), &json!("max_tokens")));
    assert!(sim.stats().cache_write() > 1000);
}

#[tokio::test]
async fn diagnostics_name_what_changed() {
    let sim = tolerant();
    let since = |id: &Value| json!({"diagnostics": {"previous_message_id": id}});
    let id = automatic(&sim).with(since(&Value::Null)).turn().await["id"].clone();
    for (fields, reason) in [
        (json!({}), json!(null)),
        (json!({"model": "claude-opus-5"}), json!("model_changed")),
        (json!({"tools": [tool("read")]}), json!("tools_changed")),
        (json!({"system": "Other."}), json!("system_changed")),
        (json!({"messages": [user("Other.")]}), json!("messages_changed")),
        (since(&json!("msg_0")), json!("previous_message_not_found")),
    ] {
        let reply = automatic(&sim).with(since(&id)).with(fields).turn().await;
        assert_eq!(reply["diagnostics"]["cache_miss_reason"]["type"], reason);
    }
}
