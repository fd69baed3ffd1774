//! Tools that keep a log, and short ways to look at requests and events.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Request, Simulator};
use indelible::{Error, Reply, Turn};
use serde_json::Value;
use tokio::sync::watch;

pub const PROMPT: &str = "You keep the records.";

/// Turns a test that would hang into one that fails.
const PATIENCE: Duration = Duration::from_secs(60);

/// An agent with a `desk` field and these keys.
macro_rules! clerk {
    ($($keys:tt)*) => {
        indelible::session! {
            system = $crate::harness::PROMPT,
            with(desk: $crate::harness::Desk = $crate::harness::Desk::default()),
            $($keys)*
        }
    };
}
pub(crate) use clerk;

/// The agent of tests that need nothing special.
#[agent(
    model = "claude-fable-5-2",
    system = PROMPT,
    tools(self.desk.read, self.desk.wait, self.desk.write(deferred)),
    effort(high, allow(low, max)),
)]
#[derive(Default)]
pub struct Clerk {
    pub desk: Desk,
}

/// A simulator with this script, and a session of a [`Clerk`] on it.
pub fn start(script: impl IntoIterator<Item = Answer>) -> (Simulator, Session<Clerk>) {
    let sim = Simulator::start(script);
    let chat = Clerk::default().start(&sim.client());
    (sim, chat)
}

/// Tools, and the log of what they did. Clones share the log.
#[derive(Clone, Default)]
pub struct Desk(watch::Sender<Vec<String>>);

impl Desk {
    /// Reads a record.
    #[tool]
    pub async fn read(&self, name: &str) -> String {
        self.note(format!("read {name}"));
        format!("record {name}")
    }

    /// Writes a record.
    #[tool]
    pub async fn write(&self, name: &str) -> String {
        self.note(format!("write {name}"));
        format!("wrote {name}")
    }

    /// Waits until the log holds an entry.
    #[tool]
    pub async fn wait(&self, name: &str) -> String {
        self.note(format!("wait {name}"));
        self.until(name).await;
        self.note(format!("saw {name}"));
        format!("saw {name}")
    }

    pub fn note(&self, entry: impl Into<String>) {
        self.0.send_modify(|log| log.push(entry.into()));
    }

    pub async fn until(&self, entry: &str) {
        let mut log = self.0.subscribe();
        let logged = log.wait_for(|log| log.iter().any(|logged| logged == entry));
        let came = tokio::time::timeout(PATIENCE, logged).await.is_ok();
        assert!(came, "the log never got {entry:?}");
    }

    pub fn log(&self) -> Vec<String> {
        self.0.borrow().clone()
    }
}

pub fn done() -> Answer {
    Answer::text("Done.")
}

/// A call of one of the desk's tools.
pub fn call(tool: &str, name: &str) -> Answer {
    Answer::call(tool, serde_json::json!({"name": name}))
}

/// Text of about this many tokens, as the simulator counts them.
pub fn filler(tokens: usize) -> String {
    "word".repeat(tokens)
}

pub fn last(sim: &Simulator) -> Request {
    sim.requests().pop().expect("a request")
}

/// The first letter of each message's role: `usa` is user, system, assistant.
pub fn roles(request: &Request) -> String {
    request.messages().iter().map(|message| &message["role"].as_str().unwrap()[..1]).collect()
}

/// The types of a message's blocks.
pub fn kinds(message: &Value) -> Vec<&str> {
    let blocks = message["content"].as_array().unwrap();
    blocks.iter().map(|block| block["type"].as_str().unwrap()).collect()
}

/// The texts of a message's text blocks.
pub fn texts(message: &Value) -> Vec<&str> {
    let blocks = message["content"].as_array().unwrap();
    blocks.iter().filter_map(|block| block["text"].as_str()).collect()
}

/// Each tool result of a request, with `error: ` ahead of the errors.
pub fn results(request: &Request) -> Vec<String> {
    let mark = |is_error| if is_error { "error: " } else { "" };
    request
        .tool_results()
        .iter()
        .map(|it| format!("{}{}", mark(it.is_error()), it.text()))
        .collect()
}

/// Whether an instruction that the model can see holds `text`.
pub fn instructs(request: &Request, text: &str) -> bool {
    request.system_texts().iter().any(|said| said.contains(text))
}

pub fn transcript<A: Agent>(chat: &Session<A>) -> Vec<String> {
    chat.transcript().messages().map(|message| message.json().to_owned()).collect()
}

/// Checks that each request only adds to the one before.
#[track_caller]
pub fn assert_grows(requests: &[Request]) {
    assert!(requests.len() > 1, "there is nothing to compare");
    for pair in requests.windows(2) {
        assert!(pair[1].extends(&pair[0]), "{:#?}\ndoes not extend\n{:#?}", pair[1], pair[0]);
    }
}

/// All that a streamed turn reported.
#[derive(Debug)]
pub struct Seen {
    pub events: Vec<Event>,
    pub outcome: Result<Reply, Error>,
}

pub async fn watch(turn: Turn<'_>) -> Seen {
    watch_with(turn, |_| {}).await
}

/// Streams a turn, which stands still while `react` looks at an event. It is not shown the input,
/// so the first request has been sent by the time that it runs.
pub async fn watch_with(turn: Turn<'_>, mut react: impl FnMut(&Event)) -> Seen {
    let (mut stream, mut events) = (turn.stream(), Vec::new());
    let outcome = loop {
        let next = tokio::time::timeout(PATIENCE, stream.next()).await.expect("the turn hangs");
        match next.expect("a stream ends with a reply or an error") {
            Ok(Event::Done(reply)) => break Ok(reply),
            Err(error) => break Err(error),
            Ok(event) => {
                if !matches!(event, Event::Input { .. }) {
                    react(&event);
                }
                events.push(event);
            }
        }
    };
    assert!(stream.next().await.is_none(), "an event follows the ending");
    Seen { events, outcome }
}

impl Seen {
    /// The text that a screen is left with, if it obeys `Discard`.
    pub fn screen(&self) -> String {
        let (mut screen, mut kept) = (String::new(), 0);
        for event in &self.events {
            match event {
                Event::ReplyStarted => kept = screen.len(),
                Event::Text(text) => screen.push_str(text),
                Event::Discard => screen.truncate(kept),
                _ => {}
            }
        }
        screen
    }
}

/// Collects a value from each event that fits a pattern.
macro_rules! pick {
    ($seen:expr, $pattern:pat => $value:expr) => {
        $seen
            .events
            .iter()
            .filter_map(|event| if let $pattern = event { Some($value) } else { None })
            .collect::<Vec<_>>()
    };
}
pub(crate) use pick;

/// A response of exactly these events.
pub fn stream_of(events: &[Value]) -> Answer {
    let frame =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    Answer::raw(200, "text/event-stream", events.iter().map(frame).collect::<String>())
}

/// A response that starts with its whole message, which nobody signs.
pub fn whole(content: Value, stop_reason: &str) -> Answer {
    let message = serde_json::json!({
        "id": "msg_whole", "type": "message", "role": "assistant", "model": "claude-fable-5-2",
        "content": content, "stop_reason": stop_reason,
        "usage": {"input_tokens": 10, "output_tokens": 5},
    });
    stream_of(&[
        serde_json::json!({"type": "message_start", "message": message}),
        serde_json::json!({"type": "message_stop"}),
    ])
}
