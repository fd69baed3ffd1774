//! Search results that the model can cite.

use indelible::prelude::*;
use indelible::sim::Answer;
use indelible::{Content, Hooks, SearchResult, ToolCall, ToolResult};
use serde_json::json;

use crate::harness::{assert_has, blocks, done, kinds, last, results, script};

fn hit(name: &str, texts: &[&str]) -> SearchResult {
    SearchResult::new(format!("{name}.md"), name, texts.iter().copied())
}

/// Searches.
#[tool]
fn search(what: &str) -> Content {
    match what {
        "plain" => vec![hit("a", &["One.", " ", "Two."]), hit("b", &[])].into(),
        "mixed" => Content::from("Found:").with(hit("a", &["One."])),
        "secret" => hit("secret", &["A secret."]).into(),
        "long" => {
            (0..9).map(|n| hit(&n.to_string(), &[&"x".repeat(50)])).collect::<Vec<_>>().into()
        }
        _ => Vec::new().into(),
    }
}

#[agent(
    model = "claude-opus-5-5",
    system = "You search.",
    tools(search(max_result_bytes = 120)),
    hooks(self)
)]
struct Searcher;

impl Hooks for Searcher {
    async fn after_call(&self, _: &ToolCall, result: &mut ToolResult) {
        result.content_mut().map_text(|text| text.replace("secret", "***"));
    }
}

#[tokio::test]
async fn results_go_as_the_api_takes_them_whatever_is_done_to_them() {
    let calls = ["plain", "mixed", "secret", "long", "nothing"]
        .map(|what| Answer::call("search", json!({"what": what})));
    let sim = script([calls.into_iter().reduce(Answer::and).unwrap(), done()]);
    let input = Content::from(hit("given", &["By the user."])).with("Search.");
    Searcher.start(&sim.client()).ask(input).await.unwrap();

    let (request, sent) = (last(&sim), blocks(&last(&sim), "tool_result"));
    assert_eq!(kinds(&request.messages()[0]), ["search_result", "text"]);
    let texts = json!([{"type": "text", "text": "One."}, {"type": "text", "text": "Two."}]);
    assert_eq!(
        sent[0]["content"][0],
        json!({"type": "search_result", "source": "a.md", "title": "a", "content": texts, "citations": {"enabled": true}})
    );
    assert_eq!(results(&sim)[1], "Found:\na (a.md)\nOne.");
    assert!(!sent[2].to_string().contains("secret"));
    let titles =
        sent[3]["content"].as_array().unwrap().iter().map(|hit| hit["title"].as_str().unwrap());
    assert_eq!(titles.collect::<String>(), "0178");
    assert_has(&results(&sim)[3], "330 of 450 bytes are left out");
    assert!(sent[4]["content"].is_null());
}
