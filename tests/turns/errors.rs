//! What errors say, what they keep, and that the way on works.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{Error, ErrorKind};
use serde_json::json;

use crate::harness::*;

const EVENTS: &str = "text/event-stream";

/// The error of a first turn that gets `answer` and may not retry.
async fn error_for(answer: Answer) -> Error {
    let sim = Simulator::start([answer]);
    let client = sim.client_builder().max_retries(0).build().unwrap();
    Clerk::default().start(&client).ask("Go.").await.unwrap_err()
}

#[tokio::test]
async fn a_message_names_the_cause_the_request_and_the_way_on() {
    let cases = [
        (
            Fault::status(529).into(),
            "HTTP 529: Overloaded (request req_00000001); nothing was lost: `proceed()` to try again",
        ),
        (
            Fault::status(401).error("authentication_error", "invalid x-api-key").into(),
            "HTTP 401: invalid x-api-key (request req_00000001); nothing was lost: once that is \
             put right, `proceed()`",
        ),
        (
            Fault::status(400).error("invalid_request_error", "Bad image.").into(),
            "HTTP 400: Bad image (request req_00000001); `ask` again, after `retract()` if a tool \
             result caused it",
        ),
        (
            done().fault(Fault::cut_after(2)),
            "the connection closed before the reply was complete (request req_00000001); nothing \
             was lost: `proceed()` to try again",
        ),
        (
            done().stop("max_tokens"),
            "the reply reached `max_tokens` (request req_00000001); `proceed()` to carry on, or \
             `ask` something else",
        ),
        (
            Answer::refusal().category("cyber").explanation("Not this."),
            "claude-fable-5-2 declined (cyber): Not this (request req_00000001); `ask` in other \
             words, after `retract()` if a tool result caused it",
        ),
    ];
    for (answer, expected) in cases {
        let error = error_for(answer).await;
        assert_eq!(error.to_string(), expected);
        assert_eq!(format!("{error:?}"), format!("{:?}: {expected}", error.kind()));
    }
}

#[tokio::test]
async fn blank_input_and_an_idle_proceed_send_nothing() {
    let (sim, mut chat) = start([]);
    for blank in ["", " \n\t", "\u{a0}\u{3000}"] {
        let error = chat.ask(blank).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.message()),
            (ErrorKind::InvalidInput, "the input is blank")
        );
    }
    let error = chat.proceed().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Idle);
    assert_eq!(error.to_string(), "the last turn is over and no input waits; `ask` something");
    assert_eq!(sim.requests().len(), 0);
}

#[tokio::test]
async fn what_is_not_the_api_is_a_clear_error_and_the_session_stays_whole() {
    let begin = json!({"type": "message_start", "message": {"id": "m", "content": []}});
    let stray = json!({"type": "content_block_delta", "index": 7, "delta": {}});
    let cases = [
        (Answer::raw(200, "text/html", "<html>Sign in</html>"), "<html>Sign in</html>"),
        (Answer::raw(200, "application/json", ""), "an empty body"),
        (Answer::raw(200, EVENTS, "event: message_start\ndata: {\"type\":\n\n"), "not valid JSON"),
        (done().fault(Fault::endless_event_after(2)), "longer than 33554432 bytes"),
        (stream_of(std::slice::from_ref(&stray)), "before `message_start`"),
        (stream_of(&[begin, stray]), "has not begun"),
        (call("read", "a").id("twin").and(call("read", "b").id("twin")), "distinct ids"),
    ];
    for (answer, cause) in cases {
        let (sim, mut chat) = start([done(), answer, done()]);
        chat.ask("One.").await.unwrap();
        let before = transcript(&chat);

        let error = chat.ask("Two.").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Protocol, "{error}");
        assert!(error.message().contains(cause), "{error}");
        assert_eq!(transcript(&chat), before);

        chat.proceed().await.unwrap();
        assert_eq!(last(&sim).body(), sim.requests()[1].body());
    }
}

#[tokio::test]
async fn an_error_page_goes_by_its_status_and_is_quoted_briefly() {
    let page = format!("<html>Bad Gateway{}</html>", "ü".repeat(100_000));
    let error = error_for(Answer::raw(502, "text/html", page)).await;
    assert_eq!((error.kind(), error.status()), (ErrorKind::Server, Some(502)));
    assert!(error.message().contains("Bad Gateway") && error.message().len() < 300, "{error}");
}

#[tokio::test]
async fn an_error_page_with_status_200_still_has_its_request_id() {
    let error = error_for(Answer::raw(200, "text/html", "<html>")).await;
    assert_eq!(error.request_id(), Some("req_00000001"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Simulator::start([]);
    let location = format!("{}/v1/messages", elsewhere.url());
    let error = error_for(Answer::raw(307, "text/plain", "").header("location", location)).await;
    assert_eq!((error.status(), elsewhere.stats().connections()), (Some(307), 0));
}

#[tokio::test]
async fn rejected_input_is_handed_back_and_instructions_stay() {
    let (sim, mut chat) = start([Fault::status(400).into(), done()]);
    chat.instruct("Be brief.");
    let error = chat.ask("Bad.").await.unwrap_err();
    assert_eq!(error.input().unwrap().text(), "Bad.");
    assert!(chat.is_idle());

    chat.ask("Good.").await.unwrap();
    assert_eq!(texts(&last(&sim).messages()[0]), ["Good."]);
    assert!(instructs(&last(&sim), "Be brief."));
}

#[tokio::test]
async fn input_that_was_not_delivered_goes_with_the_next_unless_it_is_retracted() {
    let denied = || Answer::from(Fault::status(401));
    let (sim, mut chat) = start([denied(), done(), denied(), done()]);
    assert!(chat.ask("One.").await.unwrap_err().input().is_none());
    chat.ask("Two.").await.unwrap();
    assert_eq!(texts(&last(&sim).messages()[0]), ["One.", "Two."]);

    chat.ask("Three.").await.unwrap_err();
    assert_eq!(chat.retract().unwrap().text(), "Three.");
    assert_eq!(chat.retract(), None);
    chat.ask("Four.").await.unwrap();
    assert!(!last(&sim).body().contains("Three."));
}

#[tokio::test]
async fn retract_replaces_a_result_that_the_api_will_not_take() {
    let (sim, mut chat) = start([call("read", "a")]);
    sim.on_request(|request| match request.body().contains("record a") {
        true => Fault::status(400).into(),
        false => done(),
    });
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::Rejected);
    assert_eq!(chat.proceed().await.unwrap_err().kind(), ErrorKind::Rejected);

    chat.retract();
    chat.proceed().await.unwrap();
    assert!(last(&sim).tool_results()[0].is_error());
    assert_eq!(chat.agent().desk.log(), ["read a"]);
}

#[tokio::test]
async fn retract_gives_up_a_paused_reply_that_the_api_will_not_continue() {
    let search = Answer::server_call("web_search", "{}");
    let (sim, mut chat) = start([done(), search, Fault::status(400).into(), done()]);
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap_err();

    chat.retract();
    chat.ask("Three.").await.unwrap();
    assert_eq!((roles(&last(&sim)).as_str(), last(&sim).user_text()), ("uauu", "Three."));
}

#[tokio::test]
async fn the_key_is_in_no_error_and_no_debug_output() {
    const KEY: &str = "sk-ant-very-secret";
    let echo = format!("bad key {KEY}");
    let sim = Simulator::start([
        Fault::status(401).error("authentication_error", &echo).into(),
        Fault::error_after(1).error("authentication_error", &echo).into(),
        Answer::raw(200, "text/html", echo.clone()),
        Answer::raw(200, EVENTS, format!("event: message_start\ndata: {echo}\n\n")),
    ]);
    let builder = sim.client_builder().api_key(KEY).header("x-token", KEY);
    let client = builder.clone().build().unwrap();
    let mut chat = Clerk::default().start(&client);
    let mut shown = format!("{builder:?} {client:?} {chat:?} {:?}", chat.handle());
    for _ in 0..4 {
        let error = chat.ask("Go.").await.unwrap_err();
        assert!(error.message().contains("bad key [key]"), "{error}");
        shown += &format!("{error} {error:?}");
    }
    let broken = builder.api_key(format!("{KEY}\n{KEY}")).build().unwrap_err();
    assert_eq!(broken.kind(), ErrorKind::Config);
    shown += &format!("{broken:?}");
    assert!(!shown.contains("secret"), "{shown}");
}

#[test]
fn a_client_that_cannot_work_is_refused_with_the_cause() {
    let builder = || Client::builder().base_url("http://127.0.0.1").api_key("dummy");
    let cases = [
        (Client::builder(), "needs a credential"),
        (builder().api_key(" \n"), "blank"),
        (builder().base_url("localhost:8080"), "http://"),
        (builder().header("a b", "c"), "name of a header"),
        (builder().header("x-note", "a\r\nb: c"), "`x-note`"),
    ];
    for (builder, cause) in cases {
        let error = builder.build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.message().contains(cause), "{error}");
    }
}
