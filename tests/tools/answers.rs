//! Typed answers and strict tools within whole conversations.

use std::collections::HashMap;

use indelible::prelude::*;
use indelible::sim::Answer;
use indelible::{ErrorKind, Model};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::harness::{assert_grows, assert_has, done, last, results, script};

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Parcel {
    grams: u32,
    speed: Speed,
    to: Option<Address>,
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Address {
    city: String,
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Speed {
    Standard,
    Express { hours: u8 },
}

const PARCEL: &str =
    r#"{"grams": 250, "speed": {"express": {"hours": 4}}, "to": {"city": "Oslo"}}"#;

fn parcel() -> Parcel {
    let to = Some(Address { city: "Oslo".into() });
    Parcel { grams: 250, speed: Speed::Express { hours: 4 }, to }
}

/// Tells the postage.
#[tool]
async fn quote(parcel: Parcel, copies: Option<u64>) -> String {
    format!("{} g, {copies:?}", parcel.grams)
}

#[agent(model = "claude-fable-5-1", system = "You send parcels.", tools(quote(strict)))]
struct Post;

#[tokio::test]
async fn a_typed_answer_follows_tool_calls_and_neither_forces_a_tool_nor_edits_the_prefix() {
    let input = format!(r#"{{"parcel": {PARCEL}, "copies": null}}"#);
    let sim = script([done(), Answer::call("quote", input), Answer::text(PARCEL), done()]);
    let mut chat = Post.start(&sim.client());
    chat.ask("Hello.").await.unwrap();
    assert_eq!(chat.ask("Which parcel?").parse::<Parcel>().await.unwrap(), parcel());
    assert_eq!(results(&sim), ["250 g, None"]);
    chat.ask("Thanks.").await.unwrap();

    assert_grows(&sim);
    let bodies: Vec<_> = sim.requests().iter().map(|request| request.json()).collect();
    assert!(bodies.iter().all(|body| body["tool_choice"].is_null()));
    assert!(bodies.iter().all(|body| body["tools"][0]["strict"] == true));
    let typed = bodies.iter().map(|body| body["output_config"]["format"].is_object());
    assert_eq!(typed.collect::<Vec<_>>(), [false, true, true, false]);
}

#[tokio::test]
async fn prose_or_nothing_in_place_of_the_value_is_a_typed_error_and_asking_again_works() {
    let sim = script([Answer::text("A small one."), Answer::empty(), Answer::text(PARCEL)]);
    let mut chat = Post.start(&sim.client());
    let error = chat.ask("Which parcel?").parse::<Parcel>().await.unwrap_err();
    assert_eq!((error.kind(), error.partial_text()), (ErrorKind::Parse, Some("A small one.")));
    assert_eq!(error.request_id(), Some(last(&sim).id()));

    let error = chat.ask("As data.").parse::<Option<Parcel>>().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Parse);
    assert_eq!(chat.ask("Once more.").parse::<Parcel>().await.unwrap(), parcel());
}

#[tokio::test]
async fn an_answer_that_was_cut_or_refused_is_not_parsed() {
    let sim =
        script([Answer::text(PARCEL).stop("max_tokens"), Answer::text(PARCEL).stop("refusal")]);
    for kind in [ErrorKind::TokenLimit, ErrorKind::Refusal] {
        let mut chat = Post.start(&sim.client());
        assert_eq!(chat.ask("Which parcel?").parse::<Parcel>().await.unwrap_err().kind(), kind);
    }
}

#[tokio::test]
async fn a_streamed_answer_is_read_from_the_last_text_block() {
    let sim = script([Answer::text("Here it is.").and(Answer::text(r#"{"value": [1, 2]}"#))]);
    let mut chat = Post.start(&sim.client());
    let mut events = chat.ask("Which sizes?").parse::<Vec<u8>>().stream();
    let reply = loop {
        if let Event::Done(reply) = events.next().await.unwrap().unwrap() {
            break reply;
        }
    };
    assert_eq!(reply.parse::<Vec<u8>>().unwrap(), [1, 2]);
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Stock {
    counts: HashMap<String, u32>,
}

#[tokio::test]
async fn an_answer_that_cannot_be_expressed_is_refused_by_name_and_leaves_no_trace() {
    let sim = script([done()]);
    let mut chat = Post.start(&sim.client());
    let error = chat.ask("Count the stock.").parse::<Stock>().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert_has(error.message(), "`Stock`");
    assert_has(error.message(), "counts");
    assert!(sim.requests().is_empty());

    chat.ask("Never mind.").await.unwrap();
    assert!(!last(&sim).body().contains("Count the stock."));
}

#[tokio::test]
async fn a_strict_tool_that_cannot_be_expressed_is_refused_by_name_before_any_request() {
    /// Records the stock.
    #[tool]
    fn restock(stock: Stock) -> String {
        stock.counts.len().to_string()
    }

    let sim = script([]);
    let agent = session! { model = "claude-fable-5-1", system = "Count.", tools(restock(strict)) };
    let error = agent.start(&sim.client()).ask("Hello.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert_has(error.message(), "`restock`");
    assert_has(error.message(), "counts");
}

#[tokio::test]
async fn the_answer_and_the_strict_tools_share_the_apis_limits() {
    type Four = Vec<Both<Both<Option<u8>>>>;
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Both<T> {
        left: T,
        right: T,
    }

    let sim = script([]);
    let mut chat = Post.start(&sim.client());
    let error = chat.ask("Fill it in.").parse::<Both<Both<Four>>>().await.unwrap_err();
    assert_has(error.message(), "19 fields with a choice of types");
}

#[tokio::test]
async fn a_plain_server_is_asked_for_the_schema_in_words() {
    let sim = script([Answer::text(PARCEL)]);
    sim.compatible("local");
    let agent = session! { model = Model::compatible("local"), system = "You send parcels." };
    let answer = agent.start(&sim.client()).ask("Which parcel?").parse::<Parcel>().await;
    assert_eq!(answer.unwrap(), parcel());
    assert!(last(&sim).json()["output_config"].is_null());
    assert_has(last(&sim).user_text(), r#""grams""#);
}

#[tokio::test]
async fn a_typed_answer_is_whole_when_a_fallback_finishes_it() {
    let (begun, rest) = PARCEL.split_at(20);
    let sim = script([Answer::text(begun).and(Answer::refusal()), Answer::text(rest)]);
    let agent = session! { model = "claude-fable-5-1", system = "You send.", fallback = default };
    assert_eq!(agent.start(&sim.client()).ask("Go.").parse::<Parcel>().await.unwrap(), parcel());
}

#[tokio::test]
async fn a_plain_server_is_not_asked_for_the_type_of_a_turn_that_failed() {
    let sim = script([Answer::refusal(), done()]);
    let agent = session! { model = Model::compatible("local"), system = "You send." };
    let mut chat = agent.start(&sim.compatible("local").client());
    chat.ask("Go.").parse::<Parcel>().await.unwrap_err();
    assert!(last(&sim).body().contains("grams"));
    chat.ask("Write a poem.").await.unwrap();
    assert!(!last(&sim).body().contains("grams"));
}
