//! Scripted failures of the server and the network.

use std::time::Duration;

use indelible::sim::{Answer, Fault, Simulator};
use serde_json::{Value, json};

use crate::harness::*;

fn streaming(fault: Fault) -> (Simulator, Chat) {
    let sim = Simulator::start([fault.into(), Answer::text("Next.")]);
    let chat = Chat::new(&sim).with(json!({"stream": true}));
    (sim, chat)
}

/// Reads the response until `enough` says so, and leaves it open.
async fn read_until(chat: &Chat, enough: impl Fn(&str) -> bool) -> (reqwest::Response, String) {
    let mut response = chat.post("/v1/messages").send().await.unwrap();
    let mut text = String::new();
    while !enough(&text) {
        text += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
    }
    (response, text)
}

#[tokio::test]
async fn a_status_comes_with_its_error_and_headers() {
    let fault = Fault::status(429).code("ramp_limit_exceeded").header("retry-after", "2");
    let (sim, chat) = streaming(fault);
    let response = chat.send().await;
    assert_eq!((response.status, response.code()), (429, "ramp_limit_exceeded"));
    assert_eq!(response.json["error"]["type"], "rate_limit_error");
    assert_eq!(response.headers["retry-after"], "2");
    assert_eq!((last(&sim).is_answered(), last(&sim).rejection()), (false, None));
}

#[tokio::test]
async fn a_stream_can_be_cut_after_every_event() {
    let (sim, chat) = streaming(Fault::cut_after(usize::MAX));
    let whole = chat.send().await.events().len();
    assert!(last(&sim).is_answered());
    for events in 0..whole {
        let (sim, chat) = streaming(Fault::cut_after(events));
        assert_eq!(chat.send().await.events().len(), events);
        assert!(!last(&sim).is_answered());
    }
}

#[tokio::test]
async fn an_error_event_ends_the_stream() {
    let (_sim, chat) = streaming(Fault::error_after(1).error("api_error", "Oops"));
    let events = Value::from(chat.send().await.events());
    assert_eq!(types(&events), ["message_start", "error"]);
    assert_eq!(events[1]["error"], json!({"type": "api_error", "message": "Oops"}));
}

#[tokio::test]
async fn pings_come_for_a_while_or_for_ever() {
    let (sim, chat) = streaming(Fault::pings_after(1, Duration::from_millis(20)));
    let events = Value::from(chat.send().await.events());
    assert_eq!((types(&events)[1], types(&events).pop()), ("ping", Some("message_stop")));
    assert!(last(&sim).is_answered());

    let (_sim, chat) = streaming(Fault::endless_pings_after(1));
    let (_, text) = read_until(&chat, |text| text.matches("event: ping").count() > 10).await;
    assert!(!text.contains("content_block"));
}

#[tokio::test]
async fn a_stalled_stream_holds_up_no_other_request() {
    let (sim, chat) = streaming(Fault::stall_after(1));
    let (mut stalled, _) = read_until(&chat, |text| text.ends_with("\n\n")).await;
    assert_eq!(chat.send().await.deltas("text"), "Next.");
    drop(sim);
    assert!(stalled.chunk().await.is_err());
}

#[tokio::test]
async fn a_delayed_response_holds_up_no_other_request() {
    let (sim, chat) = streaming(Fault::delay(Duration::from_secs(3600)));
    let delayed = tokio::spawn(chat.post("/v1/messages").send());
    while sim.requests().is_empty() {
        tokio::task::yield_now().await;
    }
    assert_eq!(chat.send().await.deltas("text"), "Next.");
    assert!(!delayed.is_finished());
}

#[tokio::test]
async fn an_endless_event_never_reaches_a_line_break() {
    let (_sim, chat) = streaming(Fault::endless_event_after(0));
    let (_, text) = read_until(&chat, |text| text.len() > 1 << 20).await;
    assert_eq!(text.lines().count(), 2);
}

#[tokio::test]
async fn a_body_can_arrive_a_byte_at_a_time() {
    let (sim, chat) = streaming(Fault::byte_by_byte());
    let mut response = chat.post("/v1/messages").send().await.unwrap();
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.unwrap() {
        assert_eq!(chunk.len(), 1);
        body.push(chunk[0]);
    }
    assert!(body.ends_with(b"{\"type\":\"message_stop\"}\n\n"));
    assert!(last(&sim).is_answered());
}

#[tokio::test]
async fn a_raw_response_is_sent_as_given() {
    let page = "<html>\n\nBad gateway</html>";
    let sim = Simulator::start([Answer::raw(502, "text/html", page).header("via", "proxy")]);
    let response = Chat::new(&sim).send().await;
    assert_eq!((response.status, &*response.text), (502, page));
    assert_eq!(response.headers["content-type"], "text/html");
    assert_eq!(response.headers["via"], "proxy");
}
