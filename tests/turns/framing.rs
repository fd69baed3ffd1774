//! Streams as gateways frame them.

use indelible::sim::{Answer, Fault};
use serde_json::{Value, json};

use crate::harness::*;

fn begin() -> Value {
    let usage = json!({"input_tokens": 10, "output_tokens": 0});
    json!({"type": "message_start", "message": {"id": "m", "content": [], "usage": usage}})
}

fn open(index: u32) -> Value {
    let block = json!({"type": "text", "text": ""});
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn text(index: u32, text: &str) -> Value {
    let delta = json!({"type": "text_delta", "text": text});
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

fn reason() -> Value {
    json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}})
}

fn stop() -> Value {
    json!({"type": "message_stop"})
}

/// Events without names, each followed by `between` but the last, which is followed by `end`.
fn framed(events: &[Value], between: &str, end: &str) -> Answer {
    let lines: Vec<_> = events.iter().map(|event| format!("data: {event}")).collect();
    Answer::raw(200, "text/event-stream", lines.join(between) + end)
}

#[tokio::test]
async fn a_whole_reply_is_taken_however_it_is_framed() {
    let plain = [begin(), open(0), text(0, "Hello."), reason()];
    let usage = json!({"type": "message_delta", "delta": {}, "usage": {"output_tokens": 3}});
    let framings = [
        stream_of(&plain),
        framed(&plain, "\n\n", ""),
        framed(&plain, "\r\n\r\n", "\r\n\r\ndata: [DONE]\r\n\r\n"),
        stream_of(&[begin(), begin(), open(0), text(0, "Hello."), reason(), stop()]),
        stream_of(&[begin(), open(0), open(0), text(0, "Hello."), reason(), usage, stop()]),
        stream_of(&[begin(), open(1), text(1, "Hel"), open(4), text(4, "lo."), reason(), stop()]),
        stream_of(&[begin(), open(0), text(0, "Hel"), begin(), open(1), text(1, "lo."), reason()]),
        whole(json!("Hello."), "end_turn"),
        whole(json!([{"type": "text", "text": "Hello."}]), "stop"),
        // The gateway has tried again by itself.
        stream_of(&[
            begin(),
            open(0),
            text(0, "Hu"),
            begin(),
            open(0),
            text(0, "Hello."),
            reason(),
        ]),
    ];
    for framing in framings {
        let case = format!("{framing:?}");
        let (sim, mut chat) = start([framing, done()]);
        let seen = watch(chat.ask("One.")).await;
        assert_eq!(seen.screen(), "Hello.", "{case}");
        assert_eq!(seen.outcome.unwrap().text(), "Hello.");
        chat.ask("Two.").await.unwrap();
        assert_eq!(texts(&last(&sim).messages()[1]).concat(), "Hello.");
    }
}

#[tokio::test]
async fn a_stream_that_is_really_cut_is_retried() {
    let cuts = [
        stream_of(&[begin(), open(0), text(0, "Hel")]),
        stream_of(&[begin(), open(0), reason(), text(0, "Hel")]),
        stream_of(&[begin(), open(0), text(0, "Hel"), reason(), open(1), text(1, "l")]),
        framed(&[begin(), open(0), text(0, "Hel")], "\n\n", "\n\ndata: [DONE]\n\n"),
        framed(
            &[begin(), open(0)],
            "\n\n",
            "\n\ndata: {\"type\":\"message_delta\",\"delta\":{\"st",
        ),
    ];
    for cut in cuts {
        let (sim, mut chat) = start([cut, done()]);
        assert_eq!(watch(chat.ask("Go.")).await.screen(), "Done.");
        assert_eq!(sim.requests().len(), 2);
    }
}

#[tokio::test]
async fn a_reply_is_taken_if_its_connection_stays_open_behind_the_stop_reason() {
    let (sim, mut chat) = start([done()]);
    chat.ask("One.").await.unwrap();
    let all_but_one = last(&sim).events() - 1;
    sim.push(done().fault(Fault::stall_after(all_but_one)));
    assert_eq!(chat.ask("Two.").await.unwrap().text(), "Done.");
    assert_eq!(sim.requests().len(), 2);
}

#[tokio::test]
async fn a_reply_whose_content_fits_none_of_its_blocks_is_no_empty_success() {
    let delta = json!({"type": "input_json_delta", "partial_json": "{}"});
    let stray = json!({"type": "content_block_delta", "index": 0, "delta": delta});
    let (_sim, mut chat) = start([stream_of(&[begin(), open(0), stray, reason(), stop()])]);
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), indelible::ErrorKind::Protocol);
}
