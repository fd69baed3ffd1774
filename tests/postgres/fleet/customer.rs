//! Someone outside, who has nothing but a `Remote`, and remembers what should have come of it.

use std::collections::HashMap;

use indelible::prelude::*;
use indelible::{Follow, Need, PendingCall, PostgresStore, Remote, StoredEvent, StoredSession};
use serde_json::json;

use crate::support::records;

pub const TOO_LATE: &str = "Nobody is to take this up.";

pub struct Customer<'a> {
    pub id: String,
    store: &'a PostgresStore,
    remote: Remote<&'a PostgresStore>,
    follow: Follow<'a>,
    followed: Vec<StoredEvent>,
    said: Vec<String>,
    /// The result that each call which has been answered is to have.
    answered: HashMap<String, String>,
    pub has_cancelled: bool,
}

impl<'a> Customer<'a> {
    pub fn new(store: &'a PostgresStore, id: String) -> Self {
        let remote = Remote::new(store, &id);
        let (follow, (followed, said, answered)) = (remote.follow(0), Default::default());
        Self { id, store, remote, follow, followed, said, answered, has_cancelled: false }
    }

    /// Gives an order, and answers its calls until it is done.
    pub async fn order(&mut self) {
        self.say("order".into()).await;
        loop {
            match self.next().await {
                Event::CallWaiting(call) if !self.answered.contains_key(call.id()) => {
                    let result = self.answer(&call).await;
                    self.answered.insert(call.id().to_owned(), result);
                }
                Event::Done(_) => return,
                Event::Stopped { by, .. } => panic!("{} was stopped by {by:?}", self.id),
                _ => {}
            }
        }
    }

    pub async fn hang_up(&mut self) {
        self.say("hang".into()).await;
        while !matches!(self.next().await, Event::ToolStarted { .. }) {}
        self.remote.cancel().await.unwrap();
        self.has_cancelled = true;
        while !matches!(self.next().await, Event::Stopped { .. }) {}
        self.say(TOO_LATE.into()).await;
    }

    async fn answer(&mut self, call: &PendingCall) -> String {
        let id = call.id();
        if call.needs() == Need::Result {
            self.remote.supply(id, format!("result of {id}")).await.unwrap();
            return format!("result of {id}");
        }
        self.say(format!("A word on {id}.")).await;
        let (sent, result) = match fastrand::u8(..3) {
            0 => (self.remote.approve(id).await, "refunded 100"),
            1 => (self.remote.approve_with(id, r#"{"cents":7}"#).await, "refunded 7"),
            _ => (self.remote.deny(id, "not this time").await, "not this time"),
        };
        sent.map(|()| result.to_owned()).unwrap()
    }

    async fn say(&mut self, text: String) {
        self.remote.steer(&*text).await.unwrap();
        self.said.push(text);
    }

    async fn next(&mut self) -> Event {
        let event = self.follow.next().await.unwrap().unwrap();
        self.followed.push(event.clone());
        event.event().clone()
    }

    /// Holds the session to all that was sent and seen, and to the `runs` of each call. Returns how many
    /// of its calls a worker has died in.
    pub async fn audit(&self, runs: &HashMap<&str, usize>) -> usize {
        let stored = StoredSession::read(self.store, &self.id).await.unwrap();
        let (mut inputs, mut results, mut unknown) = (Vec::new(), HashMap::new(), 0);
        for event in stored.events() {
            match event.event() {
                Event::Input { content, .. } => inputs.push(content.text()),
                Event::ToolFinished { id, name, output, .. } => {
                    assert_eq!(results.insert(id, (name, output.text())), None, "two results");
                }
                _ => {}
            }
        }
        assert_eq!(inputs, self.said, "{}", self.id);
        assert!(self.answered.keys().all(|id| results.contains_key(id)));
        for (id, (name, result)) in results.into_iter().filter(|(_, (name, _))| *name != "hang") {
            let has_run = runs.contains_key(id.as_str());
            if result.contains("outcome is unknown") {
                assert_ne!(name, "look_up", "an idempotent call is run again");
                unknown += 1;
            } else {
                assert!(self.answered.get(id).is_none_or(|it| result.contains(it)), "{result}");
                assert_eq!(has_run, !result.contains("not this time"), "{id}: {result}");
            }
        }

        let journal = records(self.store, &self.id).await;
        let receipts = journal.iter().filter(|it| it.starts_with(br#"{"received":"#));
        let receipts: Vec<_> = receipts.map(|it| String::from_utf8_lossy(it)).collect();
        let sent = self.said.len() + self.answered.len() + usize::from(self.has_cancelled);
        assert_eq!(receipts.len(), sent, "{receipts:#?}");
        assert!(!receipts.iter().any(|it| it.contains(r#""ignored""#)), "{receipts:#?}");

        let told = |event: &StoredEvent| (event.number(), json!(event.event()));
        let followed: Vec<_> = self.followed.iter().map(told).collect();
        let mut again = self.remote.follow(followed[2].0);
        for event in &followed[3..] {
            assert_eq!(told(&again.next().await.unwrap().unwrap()), *event);
        }
        // A follower also gets the start of a call that is then taken back.
        let mut stored = stored.events().map(told).peekable();
        for event in &followed {
            assert!(stored.next_if_eq(event).is_some() || event.1["type"] == "tool_started");
        }
        unknown
    }
}
