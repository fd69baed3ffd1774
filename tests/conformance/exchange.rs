//! One recorded exchange, and the tally that each check keeps.

use std::collections::BTreeMap;

use indelible::sim::Answer;
use serde_json::Value;

/// What a check found wrong.
pub type Check<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Fails the check unless both sides are equal.
pub fn same<T: PartialEq + std::fmt::Debug>(what: &str, got: T, recorded: T) -> Check {
    if got == recorded {
        return Ok(());
    }
    let (got, recorded) = (format!("{got:?}"), format!("{recorded:?}"));
    let agree = got.chars().zip(recorded.chars()).take_while(|(a, b)| a == b).count();
    let near =
        |text: &str| text.chars().skip(agree.saturating_sub(40)).take(160).collect::<String>();
    Err(format!("{what}: got `{}`, expected `{}`", near(&got), near(&recorded)).into())
}

pub fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(string: &Value) -> &str {
    string.as_str().unwrap_or_default()
}

#[derive(Clone)]
pub struct Exchange {
    /// The file, and the position in it.
    pub name: String,
    pub status: u16,
    pub is_count: bool,
    pub is_stream: bool,
    pub request: Value,
    pub body: String,
    /// The response as a value. For a stream, the official SDK has folded it.
    pub message: Value,
}

impl Exchange {
    pub fn all_of((file, recording): &(String, Value)) -> Vec<Self> {
        let exchange = |(index, recorded): (usize, &Value)| {
            let body = text(&recorded["body"]).to_owned();
            Self {
                name: format!("{file} #{index}"),
                status: serde_json::from_value(recorded["status"].clone()).unwrap_or_default(),
                is_count: text(&recorded["path"]).ends_with("count_tokens"),
                is_stream: text(&recorded["content_type"]).starts_with("text/event-stream"),
                request: recorded["request"].clone(),
                message: serde_json::from_str(&body)
                    .unwrap_or_else(|_| recorded["message"].clone()),
                body,
            }
        };
        items(&recording["exchanges"]).iter().enumerate().map(exchange).collect()
    }

    pub fn is_reply(&self) -> bool {
        self.status == 200 && !self.is_count
    }

    pub fn stop(&self) -> &str {
        text(&self.message["stop_reason"])
    }

    pub fn content(&self) -> &[Value] {
        items(&self.message["content"])
    }

    pub fn blocks(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.content().iter().filter(move |block| block["type"] == kind)
    }

    pub fn text(&self) -> String {
        self.blocks("text").map(|block| text(&block["text"])).collect()
    }

    /// Why no client could make sense of this reply.
    pub fn damage(&self) -> Option<&'static str> {
        let is_called = |id: &Value| self.content().iter().any(|block| block["id"] == *id);
        let mut results = self.content().iter().map(|block| &block["tool_use_id"]);
        results
            .any(|id| text(id).contains("REDACTED") && !is_called(id))
            .then_some("scrubbing gave a server result another id than its call")
    }

    /// The reply as the simulator is to serve it.
    pub fn answer(&self) -> Answer {
        // One stream was stored without the blank line that ends its last event.
        let events = match self.is_stream {
            true => format!("{}\n\n", self.body.trim_end_matches('\n')),
            false => as_stream(&self.body),
        };
        Answer::raw(200, "text/event-stream", events)
    }
}

/// The client always streams, and a stream may begin with a whole message.
pub fn as_stream(message: &str) -> String {
    let message = message.trim().replace('\n', "\ndata: ");
    format!(
        "event: message_start\ndata: {{\"type\":\"message_start\",\"message\":{message}}}\n\n\
         event: message_stop\ndata: {{\"type\":\"message_stop\"}}\n\n"
    )
}

#[derive(Default)]
pub struct Tally {
    passed: BTreeMap<String, usize>,
    excluded: usize,
    failed: usize,
}

impl Tally {
    /// Counts a check that passed under the label that it returned.
    pub fn add(&mut self, name: &str, check: Check<impl Into<String>>) {
        match check {
            Ok(label) => *self.passed.entry(label.into()).or_default() += 1,
            Err(how) => {
                self.failed += 1;
                println!("  FAILED {name}: {how}");
            }
        }
    }

    pub fn exclude(&mut self, name: &str, why: &str) {
        self.excluded += 1;
        println!("  excluded {name}: {why}");
    }

    /// Prints the counts, and says whether something passed and nothing failed.
    pub fn report(self, title: &str) -> bool {
        let Self { passed, excluded, failed } = self;
        let counts: String = passed.iter().map(|(label, n)| format!("{n} {label}, ")).collect();
        println!("{title}: {counts}{excluded} excluded, {failed} failed");
        failed == 0 && !passed.is_empty()
    }
}
