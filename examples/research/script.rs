//! What the model says, in place of a model.

use indelible::sim::{Answer, Request, Simulator};
use serde_json::json;

pub fn model() -> Simulator {
    Simulator::with(|request| match request.model() {
        "claude-opus-5-5" => lead(request),
        _ => reader(request),
    })
}

fn lead(request: &Request) -> Answer {
    match request.tool_results() {
        [] => Answer::call("search", json!({"word": "checkout"})),
        [found] if found.name() == "search" => {
            let ask = |name| json!({"document": name, "question": "What happened?"});
            let calls = found.text().split(", ").map(|name| Answer::call("ask_reader", ask(name)));
            calls.fold(Answer::empty(), Answer::and)
        }
        _ => {
            let finding = json!({
                "cause": "Release 4.2 left checkout with too few database connections",
                "confidence": "Likely",
                "minutes_down": 47,
                "sources": ["alerts", "deploys"],
            });
            Answer::text(finding.to_string())
        }
    }
}

fn reader(request: &Request) -> Answer {
    match request.tool_results() {
        [] => {
            let name = request.user_text().split([' ', '.']).nth(1);
            Answer::call("read", json!({"name": name}))
        }
        // Billed like a long document. One reader stays under the lead's first cap, and two do not.
        [document, ..] => Answer::text(format!("It says: {}", document.text()))
            .usage(json!({"input_tokens": 30_000})),
    }
}
