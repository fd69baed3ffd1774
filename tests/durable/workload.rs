//! A tool-heavy agent for child processes, and the audit of what they did.

use std::collections::HashMap;
use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Request};
use indelible::{Call, Client, Error, Transcript};
use serde_json::Value;

/// Runs the test `name` of this binary in a process of its own, with only these variables.
pub fn spawn(name: &str, variables: &[(&str, &str)]) -> Process {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", name, "--include-ignored", "--nocapture", "--quiet"]).env_clear();
    command.envs(variables.iter().copied()).stdin(Stdio::piped()).stdout(Stdio::piped());
    Process(command.spawn().unwrap())
}

/// A child that does not outlive a failed test.
pub struct Process(pub Child);

impl Process {
    /// Returns once the child has called [`signal`] `count` times.
    pub fn await_signals(&mut self, count: usize) {
        // Unbuffered, so that no later signal is swallowed.
        let lines = BufReader::with_capacity(1, self.0.stdout.as_mut().unwrap()).lines();
        let signals = lines.filter(|line| line.as_ref().unwrap() == "signal");
        assert_eq!(signals.take(count).count(), count, "the child ended by itself");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// In a child, tells the parent that it has got this far.
pub fn signal() {
    println!("signal");
}

/// In a child, the client for its parent's simulator.
pub fn parents_client() -> Option<Client> {
    let url = std::env::var("INDELIBLE_TEST_SIMULATOR").ok()?;
    Some(Client::builder().base_url(url).api_key("sk-ant-simulated").build().unwrap())
}

#[agent(
    model = "claude-opus-5-5",
    system = "You take orders.",
    tools(self.charge, self.look_up(idempotent), self.ship(serial)),
)]
pub struct Till {
    /// The file that notes each run of a tool, and all that the caller was told.
    pub ledger: PathBuf,
    /// Runs in the middle of `ship`.
    pub while_shipping: fn(),
}

impl Till {
    /// Charges a card.
    #[tool]
    async fn charge(&self, call: &Call) -> String {
        self.work("once", call).await
    }

    /// Looks up a price.
    #[tool]
    async fn look_up(&self, call: &Call) -> String {
        self.work("repeatable", call).await
    }

    /// Ships an order.
    #[tool]
    async fn ship(&self, call: &Call) -> String {
        (self.while_shipping)();
        self.work("once", call).await
    }

    pub fn new(ledger: impl Into<PathBuf>) -> Self {
        Self { ledger: ledger.into(), while_shipping: || () }
    }

    async fn work(&self, kind: &str, call: &Call) -> String {
        note(&self.ledger, kind, call.id());
        tokio::time::sleep(Duration::from_micros(fastrand::u64(..3000))).await;
        format!("receipt {}", call.id())
    }
}

pub fn note(ledger: &Path, kind: &str, what: &str) {
    let mut file = OpenOptions::new().create(true).append(true).open(ledger).unwrap();
    file.write_all(format!("{kind} {what}\n").as_bytes()).unwrap();
}

/// Two rounds of calls, and then the user's words. Each reply differs from every other.
pub fn script(request: &Request) -> Answer {
    let calls: &[&str] = match request.tool_results().len() {
        _ if request.body().contains(r#""tool_choice""#) => &[],
        0 => &["charge", "look_up", "charge", "ship", "charge"],
        5 => &["look_up", "charge", "look_up"],
        _ => &[],
    };
    let text = Answer::text(format!("{} by {}", request.user_text(), request.id()));
    calls.iter().fold(text, |answer, name| answer.and(Answer::call(*name, "{}")))
}

/// Finishes the turn that is under way, or else does the next. `heard` follows each event.
pub async fn turn(chat: &mut Session<Till>, heard: fn()) -> Result<(), Error> {
    let ledger = chat.agent().ledger.clone();
    let order = format!("order {}", chat.transcript().turns());
    let mut events = if chat.is_idle() { chat.ask(order) } else { chat.proceed() }.stream();
    while let Some(event) = events.next().await {
        match event? {
            Event::ToolFinished { id, is_error: false, .. } => note(&ledger, "result", &id),
            Event::Done(reply) => note(&ledger, "reply", reply.text()),
            _ => {}
        }
        heard();
    }
    Ok(())
}

/// How often a crash fell inside a call.
#[derive(Debug, Default)]
pub struct Audit {
    pub unknown_outcomes: usize,
    pub repeated_calls: usize,
}

impl Audit {
    /// Holds a finished session against its ledger.
    pub fn check(&mut self, transcript: Transcript<'_>, ledger: &Path) {
        let (mut names, mut results) = (HashMap::new(), HashMap::new());
        let (mut orders, mut replies) = (Vec::new(), Vec::new());
        for message in transcript.messages() {
            for block in message.blocks() {
                let block: Value = serde_json::from_str(block.json()).unwrap();
                let text = |pointer| block.pointer(pointer).unwrap().as_str().unwrap().to_owned();
                match (&*text("/type"), message.role()) {
                    ("tool_use", _) => _ = names.insert(text("/id"), text("/name")),
                    ("tool_result", _) => {
                        let earlier = results.insert(text("/tool_use_id"), text("/content/0/text"));
                        assert_eq!(earlier, None);
                    }
                    ("text", indelible::Role::User) => orders.push(text("/text")),
                    ("text", _) => replies.push(text("/text")),
                    _ => {}
                }
            }
        }
        let expected: Vec<_> = (0..transcript.turns()).map(|n| format!("order {n}")).collect();
        assert_eq!(orders, expected, "each order is taken once");
        assert_eq!(names.len(), 8 * transcript.turns());

        let ledger = fs::read_to_string(ledger).unwrap();
        let mut runs = HashMap::<&str, usize>::new();
        for (kind, what) in ledger.lines().map(|line| line.split_once(' ').unwrap()) {
            match kind {
                "reply" => assert!(replies.iter().any(|it| it == what), "lost the reply {what}"),
                "result" => assert_eq!(results[what], format!("receipt {what}"), "lost a result"),
                _ => {
                    assert!(names.contains_key(what), "{what} ran, in a history that was not kept");
                    *runs.entry(what).or_default() += 1;
                    assert!(kind == "repeatable" || runs[what] == 1, "{what} ran twice");
                }
            }
        }
        for (id, name) in &names {
            if results[id] == format!("receipt {id}") {
                self.repeated_calls += usize::from(runs[id.as_str()] > 1);
            } else {
                assert!(results[id].contains("outcome is unknown"), "{}", results[id]);
                assert_ne!(name, "look_up", "an idempotent call is run again");
                self.unknown_outcomes += 1;
            }
        }
    }
}
