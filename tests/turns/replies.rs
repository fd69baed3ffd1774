//! A reply goes back as it came.

use indelible::FileStore;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn interleaved_blocks_keep_their_order_and_signatures_even_after_a_restart() {
    let five = Answer::thinking("First.")
        .and(call("read", "a"))
        .and(Answer::thinking("Second."))
        .and(Answer::redacted_thinking())
        .and(Answer::text("Reading."));
    let sim = Simulator::start([five, done(), done()]);
    let folder = tempfile::tempdir().unwrap();
    let store = FileStore::new(folder.path());
    for input in ["One.", "Two."] {
        let mut chat = Clerk::default().open(&sim.client(), &store, "s").await.unwrap();
        chat.ask(input).await.unwrap();
        chat.close().await.unwrap();

        let sent = &last(&sim).messages()[1];
        assert_eq!(kinds(sent), ["thinking", "tool_use", "thinking", "redacted_thinking", "text"]);
        assert_eq!(sent["content"], json!(sim.requests()[0].reply()));
    }
}

#[tokio::test]
async fn blank_text_between_thinking_is_kept_and_empty_text_is_left_out_once() {
    for (text, kept) in [(" ", vec![" "]), ("", vec![])] {
        let reply = Answer::thinking("A.")
            .and(Answer::text(text))
            .and(Answer::thinking("B."))
            .and(call("read", "a"));
        let (sim, mut chat) = start([reply, done(), done()]);
        chat.ask("One.").await.unwrap();
        chat.ask("Two.").await.unwrap();

        let sent = &last(&sim).messages()[1];
        assert_eq!(texts(sent), kept);
        assert_eq!(kinds(sent).len(), 3 + kept.len());
        assert_grows(&sim.requests());
    }
}

#[tokio::test]
async fn unknown_blocks_and_fields_go_back_byte_for_byte() {
    let future = r#"{"type":"future_result","z":1.0,"a":{"y":1e3,"b":null}}"#;
    let annotated = r#"{"type":"text","text":"Hi.","citations":null,"tone":"dry"}"#;
    let sim = Simulator::start([Answer::block(future).and(Answer::block(annotated)), done()]);
    let mut chat = Clerk::default().start(&sim.client());

    let reply = chat.ask("One.").await.unwrap();
    assert_eq!(reply.text(), "Hi.");
    assert!(reply.blocks().any(|block| block.kind() == "future_result" && block.json() == future));
    chat.ask("Two.").await.unwrap();
    assert!(last(&sim).body().contains(&format!("{future},{annotated}")), "{:?}", last(&sim));
}

#[tokio::test]
async fn thinking_that_is_only_a_signature_keeps_its_empty_text() {
    let (sim, mut chat) = start([done(), done()]);
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap();

    let block = &last(&sim).messages()[1]["content"][0];
    assert_eq!(block["thinking"], "");
    assert!(block["signature"].as_str().is_some_and(|signature| !signature.is_empty()));
}

#[tokio::test]
async fn an_unpaired_surrogate_in_tool_input_is_repaired_once() {
    let (sim, mut chat) = start([Answer::call("read", r#"{"name":"a\ud83d"}"#), done(), done()]);
    chat.ask("One.").await.unwrap();
    assert_eq!(results(&last(&sim)), ["record a\u{fffd}"]);

    chat.ask("Two.").await.unwrap();
    assert!(sim.requests().iter().all(|request| request.json().is_object()));
    assert_grows(&sim.requests());
}

/// Scales a number.
#[tool]
fn scale(by: f64) -> String {
    format!("{}", by * 10.0)
}

#[tokio::test]
async fn numbers_in_tool_input_parse_and_keep_their_spelling_and_order() {
    let inputs = [r#"{"by":0.6}"#, r#"{"by":6.00E-1}"#];
    let both = Answer::call("scale", inputs[0]).and(Answer::call("scale", inputs[1]));
    let odd = r#"{"z":1.0,"a":{"y":1e3,"b":123456789012345678901234567890}}"#;
    let sim = Simulator::start([both, Answer::call("scale", odd), done()]);
    let agent = session! { model = "claude-opus-5-5", system = PROMPT, tools(scale) };
    agent.start(&sim.client()).ask("Go.").await.unwrap();

    assert_eq!(results(&sim.requests()[1]), ["6", "6"]);
    for input in [inputs[0], inputs[1], odd] {
        assert!(last(&sim).body().contains(input), "{input} in {:?}", last(&sim));
    }
}

#[tokio::test]
async fn a_stream_of_single_bytes_gives_the_same_as_one_chunk() {
    const WORDS: &str = "größe 🦀";
    let mut outcomes = Vec::new();
    for slowly in [false, true] {
        let reply = Answer::thinking(WORDS).and(Answer::text(WORDS)).and(call("read", WORDS));
        let reply = if slowly { reply.fault(Fault::byte_by_byte()) } else { reply };
        let sim = Simulator::start([reply, done()]);
        let agent = clerk! {
            model = "claude-fable-5-2", tools(self.desk.read), thinking(display = summarized)
        };
        let mut chat = agent.start(&sim.client());
        let seen = watch(chat.ask("Go.")).await;

        assert_eq!(seen.screen(), format!("{WORDS}Done."));
        assert!(pick!(seen, Event::Thinking(it) => &**it).concat().starts_with(WORDS));
        assert_eq!(chat.agent().desk.log(), [format!("read {WORDS}")]);
        outcomes.push(transcript(&chat));
    }
    assert_eq!(outcomes[0], outcomes[1]);
    assert!(!outcomes[0].concat().contains('\u{fffd}'));
}

#[tokio::test]
async fn an_empty_reply_after_a_result_is_an_empty_answer_and_leaves_no_empty_message() {
    let (sim, mut chat) = start([call("read", "a"), Answer::empty(), done()]);
    assert_eq!(chat.ask("One.").await.unwrap().text(), "");
    assert!(chat.is_idle());

    chat.ask("Two.").await.unwrap();
    assert!(last(&sim).messages().iter().all(|message| !kinds(message).is_empty()));
    assert_eq!(last(&sim).user_text(), "Two.");
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn an_instruction_that_met_an_empty_reply_goes_again_and_input_does_not_double() {
    let (sim, mut chat) = start([Answer::empty(), done()]);
    chat.instruct("Use metric units.");
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap();

    assert_eq!(last(&sim).system_texts(), [PROMPT, "Use metric units."]);
    assert_eq!(last(&sim).body().matches("One.").count(), 1);
}

#[tokio::test]
async fn a_message_that_starts_with_all_its_content_is_a_reply() {
    let (_sim, mut chat) = start([whole(json!([{"type": "text", "text": "Whole."}]), "end_turn")]);
    let seen = watch(chat.ask("Go.")).await;
    assert_eq!(seen.screen(), "Whole.");
    assert_eq!(seen.outcome.unwrap().text(), "Whole.");
}

#[tokio::test]
async fn line_endings_comments_and_unknown_events_make_no_difference() {
    let plain = concat!(
        ": a comment\n\n",
        "event: message_start\n",
        r#"data: {"type":"message_start","message":{"id":"m","role":"assistant","content":[]}}"#,
        "\n\nevent: future\ndata: not JSON\n\n\n\n",
        "event: content_block_start\n",
        "data: {\"type\":\"content_block_start\",\"index\":0,\n",
        r#"data: "content_block":{"type":"text","text":"A"}}"#,
        "\n\nevent: content_block_delta\n",
        r#"data: {"type":"content_block_delta","index":0,"delta":{"type":"future","text":"X"}}"#,
        "\n\nevent: content_block_delta\n",
        r#"data:{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"B"}}"#,
        "\n\nevent: message_delta\n",
        r#"data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{}}"#,
        "\n\nevent: message_stop\ndata: {\"type\":\"message_stop\"}\n\n",
    );
    let variants = ["\n", "\r\n", "\r"].map(|ending| plain.replace('\n', ending));
    for body in variants.into_iter().chain([format!("\u{feff}{plain}")]) {
        let (_sim, mut chat) = start([Answer::raw(200, "text/event-stream", body)]);
        assert_eq!(chat.ask("Go.").await.unwrap().text(), "AB");
    }
}
