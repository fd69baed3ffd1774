//! Scripts, sample files, and short ways to look at requests and events.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Request, Simulator};
use indelible::{Error, Turn};
use serde_json::Value;
use tokio::sync::watch;

/// Turns a test that would hang into one that fails.
const PATIENCE: Duration = Duration::from_secs(120);

pub const PDF: &[u8] = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n%%EOF\n";

/// The start of a PNG file, which is all that tells its size.
pub fn png(width: u32, height: u32) -> Vec<u8> {
    let head = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR";
    [&head[..], &width.to_be_bytes(), &height.to_be_bytes(), b"\x08\x02\0\0\0\0\0\0\0"].concat()
}

pub fn script(answers: impl IntoIterator<Item = Answer>) -> Simulator {
    crate::recorder::install();
    Simulator::start(answers)
}

pub fn done() -> Answer {
    Answer::text("Done.")
}

/// A call without arguments.
pub fn call(tool: &str) -> Answer {
    Answer::call(tool, "{}")
}

pub fn last(sim: &Simulator) -> Request {
    sim.requests().pop().expect("a request")
}

/// The tools that the model could call in its last reply, sorted.
pub fn offered(sim: &Simulator) -> Vec<String> {
    let mut names = last(sim).offered().to_vec();
    names.sort();
    names
}

/// Each tool result of the last request, with `error: ` ahead of the errors.
pub fn results(sim: &Simulator) -> Vec<String> {
    let mark = |is_error| if is_error { "error: " } else { "" };
    let request = last(sim);
    let results = request.tool_results().iter();
    results.map(|it| format!("{}{}", mark(it.is_error()), it.text())).collect()
}

/// The blocks of this type in all messages of a request.
pub fn blocks(request: &Request, kind: &str) -> Vec<Value> {
    let messages = request.messages();
    let blocks = messages.iter().filter_map(|message| message["content"].as_array()).flatten();
    blocks.filter(|block| block["type"] == kind).cloned().collect()
}

/// The types of the blocks in a message or a tool result.
pub fn kinds(holder: &Value) -> Vec<&str> {
    let blocks = holder["content"].as_array().unwrap();
    blocks.iter().map(|block| block["type"].as_str().unwrap()).collect()
}

/// Checks that each request only adds to the one before, and has the same `tools`.
#[track_caller]
pub fn assert_grows(sim: &Simulator) {
    let requests = sim.requests();
    assert!(requests.len() > 1, "there is nothing to compare");
    for pair in requests.windows(2) {
        assert!(pair[1].extends(&pair[0]), "{:#?}\ndoes not extend\n{:#?}", pair[1], pair[0]);
        assert_eq!(pair[1].json()["tools"], pair[0].json()["tools"]);
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{:?} lacks {part:?}", text.as_ref());
}

pub async fn patiently<T>(work: impl IntoFuture<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("the test hangs")
}

/// Runs a turn that is to succeed, and returns what it reported as unavailable, with the reason.
pub async fn unavailable(turn: Turn<'_>) -> Vec<String> {
    let (mut events, mut reported) = (turn.stream(), Vec::new());
    while let Some(event) = patiently(events.next()).await {
        if let Event::ToolUnavailable { name, reason, .. } = event.unwrap() {
            reported.push(format!("{name}: {reason}"));
        }
    }
    reported
}

/// Asks, and cancels the turn once `ready` has completed.
pub async fn cancel_when<A: Agent>(chat: &mut Session<A>, ready: impl Future) -> Error {
    let handle = chat.handle();
    let turn = patiently(chat.ask("Go on."));
    let (outcome, ()) = tokio::join!(turn, async {
        ready.await;
        handle.cancel();
    });
    outcome.unwrap_err()
}

/// What tools and servers have done. Clones share it.
#[derive(Clone, Default)]
pub struct Log(watch::Sender<Vec<String>>);

impl Log {
    pub fn note(&self, entry: impl Into<String>) {
        self.0.send_modify(|log| log.push(entry.into()));
    }

    pub async fn until(&self, entry: &str) {
        let mut log = self.0.subscribe();
        patiently(log.wait_for(|log| log.iter().any(|logged| logged == entry))).await.unwrap();
    }

    pub fn count(&self, entry: &str) -> usize {
        self.0.borrow().iter().filter(|logged| *logged == entry).count()
    }

    pub fn entries(&self) -> Vec<String> {
        self.0.borrow().clone()
    }
}
