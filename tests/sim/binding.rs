//! What signed thinking is bound to.

use indelible::sim::{Answer, Simulator};
use serde_json::{Value, json};

use crate::harness::*;

type Change = (&'static str, fn(&mut Value));

/// A history with one of everything, and thinking in messages 4, 7 and 9.
async fn history(sim: &Simulator) -> Chat {
    sim.push(
        Answer::text("Looking.")
            .and(Answer::block(r#"{"type":"future_block","n":1}"#))
            .and(Answer::call("read", r#"{"a":1,"b":2}"#).id("t1")),
    );
    let link = json!({"type": "image", "source": {"type": "url", "url": "https://a.test/i?sig=1"}});
    let mut chat = Chat::new(sim).with(json!({
        "tools": [tool("read"), tool("write"), deferred("used"), deferred("unused")],
        "messages": [
            user([text("One."), text("Two."), image(false), link]),
            effort("low"),
            system([text("Be kind."), change("addition", "used")]),
            reminder("Hurry."),
        ],
    }));
    chat.turn().await;
    chat.push(user([result("t1", "contents")])).push(reminder("Hurry.")).turn().await;
    chat.say("More.").await;
    chat.push(user("Last."));
    chat
}

fn list<'a>(body: &'a mut Value, pointer: &str) -> &'a mut Vec<Value> {
    body.pointer_mut(pointer).unwrap().as_array_mut().unwrap()
}

#[tokio::test]
async fn every_edit_ahead_of_thinking_is_rejected() {
    let edits: &[Change] = &[
        ("reword system", |b| b["system"] = json!("Be long.")),
        ("fold a system message into system", |b| {
            b["system"] = json!([text("Be brief."), list(b, "/messages/2/content").remove(0)]);
        }),
        ("add a tool", |b| list(b, "/tools").push(tool("new"))),
        ("remove a tool", |b| _ = list(b, "/tools").remove(1)),
        ("rename a tool", |b| b["tools"][1]["name"] = json!("edit")),
        ("reword a tool", |b| b["tools"][1]["description"] = json!("Other.")),
        ("change a schema", |b| b["tools"][1]["input_schema"]["required"] = json!([])),
        ("defer a tool", |b| b["tools"][1]["defer_loading"] = json!(true)),
        ("load a deferred tool", |b| b["tools"][3]["defer_loading"] = json!(false)),
        ("edit a referenced tool", |b| b["tools"][2]["description"] = json!("Other.")),
        ("edit a message", |b| b["messages"][0]["content"][0]["text"] = json!("Uno.")),
        ("insert a message", |b| list(b, "/messages").insert(0, user("Zero."))),
        ("move a message", |b| list(b, "/messages").swap(2, 3)),
        ("delete a cleared reminder", |b| _ = list(b, "/messages").remove(3)),
        ("change clear_at", |b| b["messages"][3]["clear_at"] = json!("never")),
        ("delete an effort message", |b| _ = list(b, "/messages").remove(1)),
        ("change an effort message", |b| b["messages"][1] = effort("max")),
        ("drop a block", |b| _ = list(b, "/messages/4/content").remove(1)),
        ("drop an unknown block", |b| _ = list(b, "/messages/4/content").remove(2)),
        ("reorder blocks", |b| list(b, "/messages/0/content").swap(0, 1)),
        ("merge blocks", |b| _ = list(b, "/messages/0/content").splice(..2, [text("One.Two.")])),
        ("split a block", |b| b["messages"][8] = user([text("Mo"), text("re.")])),
        ("edit a call", |b| b["messages"][4]["content"][3]["input"]["a"] = json!(2)),
        ("shorten a result", |b| b["messages"][5] = user([result("t1", "cont")])),
        ("re-encode an image", |b| b["messages"][0]["content"][2] = image(true)),
        ("point at another image", |b| {
            b["messages"][0]["content"][3]["source"]["url"] = json!("https://a.test/other");
        }),
        ("leave a gap in the thinking", |b| _ = list(b, "/messages/7/content").remove(0)),
    ];
    let sim = tolerant();
    let chat = history(&sim).await;
    let answered = last(&sim);
    for (name, edit) in edits {
        let mut edited = chat.clone();
        edit(&mut edited.body);
        let response = edited.send().await;
        assert!(response.error().contains(STALE), "{name}: {}", response.error());
        assert!(!last(&sim).extends(&answered), "{name}");
        let is_prefix_edit = !name.ends_with("thinking");
        assert_eq!(last(&sim).edit_since(&answered).is_some(), is_prefix_edit, "{name}");
    }
    assert_eq!(sim.stats().mismatches(), edits.len() as u64);
}

#[tokio::test]
async fn differences_that_are_not_edits_are_accepted() {
    let differences: &[Change] = &[
        ("1.0 for 1", |b| b["messages"][4]["content"][3]["input"]["a"] = json!(1.0)),
        ("a block for a string", |b| b["messages"][8] = user([text("More.")])),
        ("a block for the system string", |b| b["system"] = json!([text("Be brief.")])),
        ("a block for a result", |b| b["messages"][5] = user([result("t1", [text("contents")])])),
        ("space around text", |b| b["messages"][8] = user(" More.\n")),
        ("a blank block", |b| list(b, "/messages/4/content").insert(1, text(" "))),
        ("tool order", |b| list(b, "/tools").reverse()),
        ("a new deferred tool", |b| list(b, "/tools").push(deferred("late"))),
        ("an edited unused tool", |b| b["tools"][3]["description"] = json!("Other.")),
        ("a removed unused tool", |b| _ = list(b, "/tools").remove(3)),
        ("model", |b| b["model"] = json!("claude-mythos-5-2")),
        ("max_tokens", |b| b["max_tokens"] = json!(9)),
        ("thinking", |b| b["thinking"] = json!({"type": "adaptive", "display": "summarized"})),
        ("output_config", |b| b["output_config"] = json!({"effort": "max"})),
        ("tool_choice", |b| b["tool_choice"] = json!({"type": "none"})),
        ("stop_sequences", |b| b["stop_sequences"] = json!(["END"])),
        ("metadata", |b| b["metadata"] = json!({"user_id": "u"})),
        ("stream", |b| b["stream"] = json!(true)),
        ("service_tier", |b| b["service_tier"] = json!("auto")),
        ("cache markers", |b| {
            b["tools"][1] = marked(tool("write"));
            b["messages"][5] = user([marked(result("t1", "contents"))]);
        }),
        ("a newly signed URL", |b| {
            b["messages"][0]["content"][3]["source"]["url"] = json!("https://a.test/i?sig=2");
        }),
        ("context editing", |b| {
            b["context_management"] = json!({"edits": [{"type": "clear_thinking_20251015"}]});
        }),
        ("text in empty thinking", |b| b["messages"][4]["content"][0]["thinking"] = json!("x")),
        ("omitting the oldest thinking", |b| _ = list(b, "/messages/4/content").remove(0)),
        ("omitting the newest thinking", |b| _ = list(b, "/messages/9/content").remove(0)),
        ("rewriting what no thinking follows", |b| b["messages"][10] = user("Other.")),
    ];
    let sim = Simulator::with(|_| Answer::text("ok"));
    let chat = history(&sim).await;
    let answered = last(&sim);
    for (name, difference) in differences {
        let mut changed = chat.clone();
        difference(&mut changed.body);
        let response = changed.send().await;
        assert_eq!(response.status, 200, "{name}: {}", response.text);
        assert_eq!(last(&sim).edit_since(&answered), None, "{name}");
    }
    let reordered = chat.body.to_string().replace(r#"{"a":1,"b":2}"#, "{ \"b\": 2,\n\"a\": 1e0 }");
    assert_ne!(reordered, chat.body.to_string());
    Response::of(chat.post("/v1/messages").body(reordered)).await.ok();
}

#[tokio::test]
async fn a_tool_is_bound_once_a_search_has_found_it() {
    let sim = tolerant();
    sim.push(Answer::tool_search(["found"]).and(Answer::text("There.")));
    let mut chat = Chat::new(&sim).with(json!({"tools": [tool("read"), deferred("found")]}));
    chat.turn().await;
    chat.say("Go on.").await;
    assert_eq!(last(&sim).offered(), ["read", "found"]);
    chat.body["tools"][1]["description"] = json!("Other.");
    chat.push(user("Again.")).send().await.rejected(STALE);
    chat.with(json!({"tools": [tool("read")]})).send().await.rejected("'found' not found");
}

#[tokio::test]
async fn tampered_thinking_is_rejected_in_every_mode() {
    let sim = tolerant();
    let thinking = json!({"type": "adaptive", "display": "summarized"});
    let mut chat = Chat::new(&sim).with(json!({"thinking": thinking}));
    let block = chat.turn().await["content"][0].clone();
    let chat = chat.push(user("Next.")).clone().with(on_mismatch("drop_block"));
    let signature = block["signature"].as_str().unwrap();
    let invalid = "messages.1.content.0: Invalid `signature` in `thinking` block";
    for (block, error) in [
        (and(block.clone(), "signature", &signature[..signature.len() - 1]), invalid),
        (and(block.clone(), "signature", signature.replace("5-2", "5-1")), invalid),
        (and(block.clone(), "signature", ""), invalid),
        (json!({"type": "thinking", "thinking": ""}), "thinking.signature: Field required"),
        (and(block.clone(), "thinking", "Other."), "cannot be modified"),
        (marked(block.clone()), "cache_control: Extra inputs"),
    ] {
        let mut chat = chat.clone();
        chat.messages()[1]["content"][0] = block;
        chat.send().await.rejected(error);
    }
}

#[tokio::test]
async fn adjacent_thinking_goes_back_whole_and_omitted_thinking_stays_omitted() {
    let sim = tolerant();
    sim.push(Answer::thinking("a").and(Answer::redacted_thinking()).and(Answer::text("Hi.")));
    let mut chat = Chat::new(&sim);
    let whole = chat.turn().await["content"].clone();
    chat.push(user("Next."));
    for kept in [0, 1] {
        chat.messages()[1]["content"] = json!([whole[kept], whole[2]]);
        chat.send().await.rejected(STALE);
    }
    chat.messages()[1]["content"] = json!([whole[2]]);
    chat.turn().await;
    chat.messages()[1]["content"] = whole;
    chat.push(user("Again.")).send().await.rejected("messages.3.content.0: Invalid");
}

#[tokio::test]
async fn drop_block_loses_stale_thinking_and_keeps_what_is_written_afterwards() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    sim.expect_mismatches(2);
    let mut chat = Chat::new(&sim).with(on_mismatch("drop_block"));
    assert_eq!(chat.turn().await["input_transformations"], json!([]));
    chat.body["system"] = json!("Be long.");
    let dropped = json!([{
        "type": "thinking_dropped",
        "path": "messages.1.content.0",
        "reason": "prefix_binding_mismatch",
    }]);
    assert_eq!(chat.say("Two.").await["input_transformations"], dropped);
    assert_eq!(chat.say("Three.").await["input_transformations"], dropped);
    assert_eq!(sim.stats().thinking_lost(), 2);
    list(&mut chat.body, "/messages/1/content").remove(0);
    chat.with(on_mismatch("error")).say("Four.").await;
}

#[tokio::test]
async fn what_an_unset_behavior_means_depends_on_the_model() {
    let sim = tolerant();
    let edited = async |model: &str| {
        let mut chat = Chat::new(&sim).with(json!({"model": model}));
        chat.turn().await;
        chat.push(user("Next.")).clone().with(json!({"system": "Other."}))
    };
    let enforced = edited("claude-fable-5-2").await.without(BINDING).send().await;
    enforced.rejected("That setting requires the `thinking-binding-controls-2026-08-01` value");
    enforced.rejected("The `system` prompt differs");

    let conditional = edited("claude-fable-5-1").await;
    let reply = conditional.send().await.ok();
    assert_eq!(types(&reply["input_transformations"]), ["thinking_mismatch_allowed"]);
    let quiet = conditional.clone().without(BINDING).send().await.ok();
    assert_eq!(quiet.get("input_transformations"), None);
    conditional.with(on_mismatch("error")).send().await.rejected(STALE);

    edited("claude-opus-5").await.with(on_mismatch("error")).send().await.ok();
    assert_eq!(sim.stats().mismatches(), 4);
}

#[tokio::test]
async fn thinking_that_a_model_cannot_read_is_dropped_and_read_again_on_return() {
    let sim = Simulator::with(|_| Answer::text("ok"));
    let mut chat = Chat::new(&sim).with(on_mismatch("error"));
    chat.turn().await;
    chat.body["model"] = json!("claude-opus-5-5");
    let reply = chat.say("Two.").await;
    assert_eq!(reply["input_transformations"][0]["reason"], "model_binding_mismatch");
    chat.body["model"] = json!("claude-fable-5-2");
    assert_eq!(chat.say("Three.").await["input_transformations"], json!([]));
}

#[tokio::test]
async fn another_simulator_honours_signatures_and_foreign_ones_need_trust() {
    let mut stored = history(&tolerant()).await;
    let sim = tolerant();
    Chat::new(&sim).with(stored.body.clone()).send().await.ok();
    stored.messages()[9]["content"][0]["signature"] = json!("EqQBCgIYAh");
    let foreign = Chat::new(&sim).with(stored.body);
    foreign.send().await.rejected("Invalid `signature`");
    sim.trust_signatures();
    foreign.send().await.ok();
}
