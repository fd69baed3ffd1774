//! Tools that Anthropic runs: their results, tool search, containers and paused turns.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{FileStore, ServerTool};
use serde_json::{Value, json};

use crate::harness::{
    assert_grows, assert_has, blocks, call, done, last, offered, results, script,
};

/// Tells the weather.
#[tool]
async fn weather() -> &'static str {
    "rain"
}

#[agent(
    model = "claude-opus-5-5",
    system = "You find things out.",
    tools(
        server(ServerTool::WEB_SEARCH),
        server(ServerTool::CODE_EXECUTION),
        server(ServerTool::TOOL_SEARCH_BM25),
        server(ServerTool::WEB_FETCH, deferred),
        weather(searchable),
    )
)]
struct Scout;

fn search() -> Answer {
    Answer::server_call("web_search", r#"{"query": "tides"}"#)
}

fn found() -> Answer {
    let page = json!({
        "type": "web_search_result", "url": "https://tides.example/", "title": "Tides",
        "encrypted_content": "c2VhbGVk",
    });
    Answer::server_result("web_search_tool_result", json!([page]))
}

fn containers(sim: &Simulator) -> Value {
    sim.requests().iter().map(|request| request.json()["container"].clone()).collect()
}

#[tokio::test]
async fn a_search_is_readable_cited_and_paid_for_and_goes_back_whole() {
    let source = json!({
        "type": "web_search_result_location", "url": "https://tides.example/", "title": "Tides",
        "cited_text": "High at six.", "encrypted_index": "aQ==",
    });
    let cited = Answer::block(json!({"type": "text", "text": "At six.", "citations": [source]}));
    let usage = json!({"server_tool_use": {"web_search_requests": 100}});
    let sim = script([search().and(found()).and(cited).usage(usage), done()]);
    let mut chat = Scout.start(&sim.client());
    let reply = chat.ask("When is high tide?").await.unwrap();

    let kinds: Vec<&str> = reply.blocks().map(|block| block.kind()).collect();
    assert!(kinds.ends_with(&["server_tool_use", "web_search_tool_result", "text"]), "{kinds:?}");
    let citation = &reply.citations()[0];
    assert_eq!(citation.url().unwrap(), "https://tides.example/");
    assert_eq!(citation.title().unwrap(), "Tides");
    assert_eq!(reply.usage().web_searches(), 100);
    assert!((1.0..1.1).contains(&reply.usage().cost().unwrap()));

    chat.ask("Thanks.").await.unwrap();
    assert_eq!(last(&sim).messages()[1]["content"], json!(sim.requests()[0].reply()));
    assert!(blocks(&last(&sim), "tool_result").is_empty());
}

#[tokio::test]
async fn a_paused_turn_is_one_typed_answer_and_goes_on_after_a_restart() {
    let paused = Answer::text("Searching.").and(search()).container("box_1");
    let answer = found().and(Answer::text(r#"{"value": 6}"#));
    let sim = script([paused, Fault::status(401).into(), answer]);
    let (client, folder) = (sim.client(), tempfile::tempdir().unwrap());
    let store = FileStore::new(folder.path());
    let mut chat = Scout.open(&client, &store, "tide").await.unwrap();
    chat.ask("At what hour?").parse::<u8>().await.unwrap_err();
    chat.close().await.unwrap();

    let mut chat = Scout.resume(&client, &store, "tide").await.unwrap();
    assert_eq!(chat.proceed().parse::<u8>().await.unwrap(), 6);
    assert!(last(&sim).is_paused());
    assert_eq!(containers(&sim), json!([null, "box_1", "box_1"]));
}

#[tokio::test]
async fn the_container_is_kept_until_it_expires_and_then_replaced() {
    let expired = Fault::status(400).error("invalid_request_error", "The container has expired.");
    let (first, second) = (done().container("box_1"), done().container("box_2"));
    let sim = script([first, done(), expired.into(), second, done()]);
    let mut chat = Scout.start(&sim.client());
    for input in ["Write a file.", "Read it.", "Read it again.", "And again."] {
        chat.ask(input).await.unwrap();
    }
    assert_eq!(containers(&sim), json!([null, "box_1", "box_1", null, "box_2"]));
}

#[tokio::test]
async fn a_searchable_tool_runs_once_it_is_found_and_stays_found_after_a_restart() {
    let find_and_call = Answer::tool_search(["weather"]).and(call("weather"));
    let sim = script([call("weather"), done(), find_and_call, done(), call("weather"), done()]);
    let (client, folder) = (sim.client(), tempfile::tempdir().unwrap());
    let store = FileStore::new(folder.path());
    let mut chat = Scout.open(&client, &store, "sky").await.unwrap();
    chat.ask("Guess.").await.unwrap();
    assert_has(&results(&sim)[0], "error: The tool `weather` is not available");

    chat.ask("Search.").await.unwrap();
    assert_eq!(results(&sim), ["rain"]);
    chat.close().await.unwrap();
    Scout.resume(&client, &store, "sky").await.unwrap().ask("Again.").await.unwrap();
    assert_eq!(results(&sim), ["rain"]);
    assert!(blocks(&last(&sim), "tool_addition").is_empty());
    assert_grows(&sim);
}

#[tokio::test]
async fn finding_a_tool_that_is_withheld_does_not_let_it_run() {
    let sim = script([Answer::tool_search(["weather"]).and(call("weather")), done()]);
    let mut chat = Scout.start(&sim.client());
    chat.withdraw(Scout::TOOLS.weather);
    chat.ask("Search.").await.unwrap();
    assert_has(&results(&sim)[0], "error: The tool `weather` is not available");
    assert!(!offered(&sim).contains(&"weather".into()));
}

#[tokio::test]
async fn server_tools_are_offered_and_withdrawn_by_appending() {
    let sim = script([done(), done()]);
    let mut chat = Scout.start(&sim.client());
    chat.ask("Hello.").await.unwrap();
    assert_eq!(offered(&sim), ["code_execution", "tool_search_tool_bm25", "web_search"]);

    chat.offer(Scout::TOOLS.web_fetch);
    chat.withdraw(Scout::TOOLS.web_search);
    chat.ask("Fetch it.").await.unwrap();
    assert_eq!(offered(&sim), ["code_execution", "tool_search_tool_bm25", "web_fetch"]);
    assert_grows(&sim);
}
