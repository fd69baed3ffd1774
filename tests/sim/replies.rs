//! What a scripted answer turns into.

use indelible::sim::{Answer, Simulator};
use serde_json::{Value, json};

use crate::harness::*;

#[tokio::test]
async fn a_tool_loop_runs_on_one_connection() {
    let sim = Simulator::start([Answer::call("read", json!({"path": "a"})), Answer::text("Done.")]);
    let mut chat = Chat::new(&sim);
    let reply = chat.turn().await;
    assert_eq!(types(&reply["content"]), ["thinking", "tool_use"]);
    assert_eq!(reply["stop_reason"], "tool_use");
    assert_eq!(reply["content"][1]["input"], json!({"path": "a"}));
    let id = reply["content"][1]["id"].as_str().unwrap();
    let reply = chat.push(user([result(id, "text")])).turn().await;
    assert_eq!(reply["content"][1], text("Done."));
    assert_eq!(reply["stop_reason"], "end_turn");
    assert_eq!((sim.stats().requests(), sim.stats().connections()), (2, 1));
}

#[tokio::test]
async fn a_stream_carries_the_same_reply_as_json_does() {
    let answer = || Answer::text("größe 🦀").and(Answer::call("read", r#"{"z":1.0,"a":1e3}"#));
    let (plain, streaming) = (Simulator::start([answer()]), Simulator::start([answer()]));
    let whole = Chat::new(&plain).send().await;
    assert!(whole.text.contains(r#""input":{"z":1.0,"a":1e3}"#));
    let stream = Chat::new(&streaming).with(json!({"stream": true})).send().await;
    assert_eq!(stream.deltas("text"), "größe 🦀");
    assert_eq!(stream.deltas("partial_json"), r#"{"z":1.0,"a":1e3}"#);
    assert_eq!(stream.deltas("signature"), whole.json["content"][0]["signature"]);
    assert_eq!(stream.deltas("stop_reason"), "tool_use");
    let events = Value::from(stream.events());
    let mut order = types(&events);
    assert_eq!(order.len(), last(&streaming).events());
    order.dedup();
    let block = ["content_block_start", "content_block_delta", "content_block_stop"];
    let end = ["message_delta", "message_stop"];
    assert_eq!(order, [&["message_start"][..], &block, &block, &block, &end].concat());
}

#[tokio::test]
async fn scripted_json_is_sent_byte_for_byte() {
    let block = r#"{"type":"future_result", "z":1.50,"a":[1e3]}"#;
    let sim = Simulator::start([
        Answer::block(block),
        Answer::call("read", r#"{"s":"\ud83d"}"#),
        Answer::call("read", "{oops"),
    ]);
    let chat = Chat::new(&sim).with(json!({"stream": true}));
    assert!(chat.send().await.text.contains(block));
    assert_eq!(chat.send().await.deltas("partial_json"), r#"{"s":"\ud83d"}"#);
    assert_eq!(last(&sim).reply()[1]["input"]["s"], "\u{fffd}");
    assert_eq!(chat.send().await.deltas("partial_json"), "{oops");
}

#[tokio::test]
async fn thinking_follows_the_model_and_the_display() {
    let sim = Simulator::with(|_| {
        Answer::thinking("why").and(Answer::progress("how")).and(Answer::text("what"))
    });
    for (model, thinking, shown) in [
        ("fable-5-2", json!(null), vec!["", ""]),
        ("fable-5-2", json!({"type": "adaptive", "display": "summarized"}), vec!["why", "how"]),
        ("fable-5-2", json!({"type": "adaptive", "display": "updates"}), vec!["", "how"]),
        ("sonnet-5-5", json!({"type": "between_tools"}), vec!["how"]),
        ("opus-4-6", json!({"type": "adaptive"}), vec!["why", "how"]),
        ("opus-4-8", json!(null), vec![]),
    ] {
        let fields = json!({"model": format!("claude-{model}"), "thinking": thinking});
        let reply = Chat::new(&sim).with(fields).turn().await;
        let blocks = reply["content"].as_array().unwrap().iter();
        let texts: Vec<_> = blocks.filter_map(|block| block["thinking"].as_str()).collect();
        assert_eq!(texts, shown, "{model} {thinking}");
    }
}

#[tokio::test]
async fn the_stop_reason_follows_from_the_blocks() {
    let sim = Simulator::start([]);
    let searched = Answer::server_call("web_search", "{}");
    for (answer, blocks, stop) in [
        (Answer::empty(), vec![], "end_turn"),
        (Answer::cut_call("read", r#"{"pa"#), vec!["thinking", "tool_use"], "max_tokens"),
        (Answer::cut_thinking("Hm"), vec!["thinking"], "max_tokens"),
        (searched, vec!["thinking", "server_tool_use"], "pause_turn"),
        (Answer::text("a").stop("novel"), vec!["thinking", "text"], "novel"),
    ] {
        sim.push(answer);
        let reply = Chat::new(&sim).turn().await;
        assert_eq!((types(&reply["content"]), &reply["stop_reason"]), (blocks, &json!(stop)));
    }
}

#[tokio::test]
async fn a_paused_turn_may_be_resent_and_a_finished_one_may_not() {
    let sim = Simulator::start([
        Answer::server_call("web_search", "{}"),
        Answer::text("Still looking.").stop("pause_turn"),
        Answer::text("Found."),
    ]);
    sim.expect_rejections(1);
    let mut chat = Chat::new(&sim);
    let call = chat.turn().await["content"][1].clone();
    let reply = chat.turn().await;
    assert!(last(&sim).is_paused());
    assert_eq!(types(&reply["content"]), ["web_search_tool_result", "thinking", "text"]);
    assert_eq!(reply["content"][0]["tool_use_id"], call["id"]);
    chat.turn().await;
    chat.send().await.rejected("prefill");
}

#[tokio::test]
async fn container_usage_and_speed_are_reported() {
    let searches = json!({"server_tool_use": {"web_search_requests": 2}});
    let sim = Simulator::with(move |_| Answer::text("a").container("box").usage(&searches));
    let chat = Chat::new(&sim).with(json!({"speed": "fast"}));
    let reply = chat.send().await.ok();
    assert_eq!(reply["container"]["id"], "box");
    assert_eq!(reply["usage"]["server_tool_use"]["web_search_requests"], 2);
    assert_eq!(reply["usage"]["speed"], "fast");
    let reply = chat.with(json!({"model": "claude-opus-4-6"})).turn().await;
    assert_eq!(reply["usage"]["speed"], "standard");
}

#[tokio::test]
async fn counting_agrees_with_usage_and_takes_no_answer() {
    let sim = Simulator::start([Answer::text("a")]);
    sim.expect_rejections(1);
    let chat = Chat::new(&sim);
    let count = async |chat: Chat| Response::of(chat.post("/v1/messages/count_tokens")).await;
    count(chat.clone()).await.rejected("max_tokens: Extra inputs");
    let counted = count(chat.clone().with(json!({"max_tokens": null}))).await.ok();
    assert_eq!(counted["input_tokens"], chat.send().await.ok()["usage"]["input_tokens"]);
}

#[tokio::test]
async fn an_upload_is_answered_with_its_metadata() {
    let sim = Simulator::start([]);
    let head = "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"é.png\"\r\n\
                Content-Type: image/png\r\n\r\n";
    let request = http()
        .post(format!("{}/v1/files", sim.url()))
        .header("x-api-key", "dummy")
        .header("anthropic-version", "2026-10-21")
        .header("content-type", "multipart/form-data; boundary=b")
        .body([head.as_bytes(), &[0xff, 0, 0xfe], b"\r\n--b--\r\n"].concat());
    let file = Response::of(request).await.ok();
    assert!(file["id"].as_str().unwrap().starts_with("file_"));
    let described = json!([file["filename"], file["mime_type"], file["size_bytes"]]);
    assert_eq!(described, json!(["é.png", "image/png", 3]));
}

#[test]
fn a_chosen_port_is_bound_or_the_error_says_why_not() {
    let sim = Simulator::start([]);
    let port = sim.url().rsplit(':').next().unwrap().parse().unwrap();
    assert_eq!(Simulator::bind(port).unwrap_err().kind(), std::io::ErrorKind::AddrInUse);
}
