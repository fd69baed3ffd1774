//! The events that turns stream, and those of the stored session, tell the same story.
//!
//! Both are read as JSON, as a front end gets them. The session is closed and opened again at
//! random, and every turn is read to its end.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fastrand::Rng;
use indelible::{Event, StoredSession, Usage};
use serde_json::{Value, json};

use crate::builds::Build;
use crate::chat::{Answer, Change, Chat, is_even};
use crate::model;
use crate::oracle::{Coverage, Verdict, ensure};
use crate::store::Shaky;
use crate::tools::Kit;

const ID: &str = "session";

/// The types of event that must have been seen.
pub const WANTED: [&str; 14] = [
    "call_waiting",
    "compacted",
    "compacting",
    "discard",
    "done",
    "input",
    "input_dropped",
    "server_tool_finished",
    "server_tool_started",
    "spent",
    "subagent",
    "tool_finished",
    "tool_input",
    "tool_progress",
];

pub async fn compare(seed: u64) -> Verdict<Coverage> {
    let (mut rng, kit, store) = (Rng::with_seed(seed), Kit::default(), Shaky::default());
    kit.facts().seed = seed;
    kit.facts().dawdles = true;
    let ((build, platform), calm) = (Build::of(seed, &mut rng), Arc::new(AtomicBool::new(false)));
    let sim = model::start(rng.u64(..), platform, kit.clone(), Arc::clone(&calm));
    let client = sim.client_builder().max_retries(1).build().unwrap();
    let open = async || (build.open)(kit.clone(), &client, &store, ID).await.unwrap();

    let (mut chat, mut live, mut numbered) = (open().await, Vec::new(), Vec::new());
    for step in 0..rng.usize(8..20) {
        match (rng.u8(..12), chat.pending().first()) {
            (0..8, Some(call)) => _ = chat.decide(call.id(), Answer::random(&mut rng, call)).await,
            (8, _) => _ = chat.change(&Change::random(&mut rng, |what| format!("{what} {step}."))),
            (9, _) => _ = chat.retract(),
            _ => turn(&mut *chat, &mut rng, step, &mut live).await,
        }
        if rng.bool() {
            chat.close().await.unwrap();
            numbered = self::numbered(&StoredSession::read(&store, ID).await.unwrap());
            chat = open().await;
        }
    }
    // A last turn reports what has happened since the one before.
    calm.store(true, Ordering::SeqCst);
    for call in chat.pending() {
        let _ = chat.decide(call.id(), Answer::Deny).await;
    }
    chat.change(&Change::Cancel);
    for step in 100..102 {
        let mut events = chat.turn(Some(&format!("input {step}."))).stream();
        while let Some(event) = events.next().await {
            live.extend(event.ok());
        }
    }
    let is_settled = chat.is_idle() && chat.pending().is_empty();
    chat.close().await.unwrap();

    let stored = StoredSession::read(&store, ID).await.unwrap();
    let now = self::numbered(&stored);
    ensure(now.starts_with(&numbered), || "an event has changed, or its number has".into())?;
    ensure(now.is_sorted_by(|a, b| a.0 < b.0), || "the numbers do not rise".into())?;
    let past: Vec<&Event> = stored.events().map(|it| it.event()).collect();
    check_usage(&past, stored.usage())?;
    let (told, kept) = (Story::of(live.iter()), Story::of(past.into_iter()));
    told.check_against(&kept, is_settled).map_err(|what| format!("{} {what}", build.name))?;

    let mut coverage = Coverage::default();
    coverage.count(&format!("{platform:?}"), 1);
    live.iter().for_each(|event| coverage.count(json!(event)["type"].as_str().unwrap(), 1));
    Ok(coverage)
}

async fn turn(chat: &mut dyn Chat, rng: &mut Rng, step: usize, live: &mut Vec<Event>) {
    let input =
        (rng.u8(..4) > 0).then(|| format!("input {step}.{}", " word".repeat(rng.usize(..300))));
    let (remote, turn) = (chat.remote(), chat.turn(input.as_deref()));
    let mut events = match rng.u8(..10) {
        0 => turn.no_tools().stream(),
        1 => turn.parse().validate(is_even).stream(),
        _ => turn.stream(),
    };
    while let Some(event) = events.next().await {
        live.extend(event.ok());
        if rng.u8(..30) == 0 {
            // A call that has been shown as started gets to begin.
            tokio::task::yield_now().await;
            remote(&Change::random(rng, |what| format!("{what} {}.", live.len())));
        }
    }
}

fn numbered(stored: &StoredSession) -> Vec<(u64, Value)> {
    stored.events().map(|it| (it.number(), json!(it.event()))).collect()
}

fn check_usage(events: &[&Event], total: &Usage) -> Verdict {
    let figures = |it: &Usage| {
        let cost = (it.cost().unwrap_or(0.0) * 1e9).round() as u64;
        let counts = [it.requests(), it.refusals(), it.fallbacks(), it.compactions()];
        [[it.input(), it.output(), it.cache_read(), it.cache_write()], counts, [cost, 0, 0, 0]]
            .concat()
    };
    let mut sum = figures(&Usage::default());
    for event in events {
        if let Event::Spent { usage, .. } = event {
            sum.iter_mut().zip(figures(usage)).for_each(|(sum, more)| *sum += more);
        }
    }
    ensure(sum == figures(total), || format!("{sum:?} is spent, and the usage is {total:?}"))
}

/// What a screen is left with. Input can come in while a reply streams or a start is being stored, so
/// those are kept apart from the rest.
#[derive(Debug, Default)]
struct Story {
    replies: Vec<Said>,
    starts: Vec<Value>,
    rest: Vec<Value>,
    answers: Vec<Value>,
}

#[derive(Debug, Default, PartialEq)]
struct Said {
    text: String,
    /// The id and the arguments of each call.
    calls: Vec<(Value, String)>,
    server_calls: Vec<Value>,
}

impl Story {
    fn of<'a>(events: impl Iterator<Item = &'a Event>) -> Self {
        let mut story = Self::default();
        events.for_each(|event| story.take(json!(event)));
        for reply in &mut story.replies {
            reply.text = reply.text.trim().to_owned();
            // What is no valid object is repaired before it is stored.
            for (_, input) in &mut reply.calls {
                let is_valid = serde_json::from_str::<Value>(input).is_ok();
                if !is_valid || input.contains("INVALID_JSON") || input.contains("ufffd") {
                    input.clear();
                }
            }
        }
        story.replies.retain(|reply| *reply != Said::default());
        story
    }

    fn take(&mut self, event: Value) {
        let (id, text) = (&event["id"], |key: &str| event[key].as_str().unwrap());
        match (text("type"), self.replies.last_mut()) {
            ("reply_started", _) => self.replies.push(Said::default()),
            ("discard", _) => _ = self.replies.pop(),
            ("text", Some(reply)) => reply.text += text("text"),
            ("tool_input", Some(reply)) => match reply.calls.iter_mut().find(|it| it.0 == *id) {
                Some((_, input)) => *input += text("input"),
                None => reply.calls.push((id.clone(), text("input").into())),
            },
            ("tool_finished", Some(reply)) if event.to_string().contains("its reply broke off") => {
                reply.calls.retain(|call| call.0 != *id);
            }
            ("server_tool_finished", Some(reply)) if event["result"].is_null() => {
                reply.server_calls.retain(|call| call["id"] != *id);
            }
            ("server_tool_started" | "server_tool_finished", Some(reply)) => {
                reply.server_calls.push(event)
            }
            ("tool_started", _) => self.starts.push(event),
            ("done", _) => self.answers.push(event["text"].clone()),
            (
                "input" | "input_dropped" | "call_waiting" | "tool_finished" | "compacted"
                | "rewound" | "spent",
                _,
            ) => self.rest.push(event),
            _ => {}
        }
    }

    fn check_against(&self, stored: &Self, is_settled: bool) -> Verdict {
        same(&self.replies, &stored.replies)?;
        same(&self.starts, &stored.starts)?;
        // A summary in the background may be paid for after the last turn.
        let (seen, unseen) = stored.rest.split_at(self.rest.len().min(stored.rest.len()));
        same(&self.rest, seen)?;
        ensure(!is_settled || unseen.iter().all(|it| it["type"] == "spent"), || {
            format!("{unseen:?} was never told")
        })?;
        // An answer that fails its validator ends its turn all the same.
        let mut answers = stored.answers.iter();
        let lost = self.answers.iter().find(|live| !answers.any(|it| it == *live));
        ensure(lost.is_none(), || format!("{lost:?} is not among {:?}", stored.answers))?;

        let finished = self.rest.iter().filter(|event| event["type"] == "tool_finished");
        let finished: HashSet<&Value> = finished.map(|event| &event["id"]).collect();
        let mut shown = self.replies.iter().flat_map(|reply| &reply.calls);
        let open = shown.find(|(id, _)| is_settled && !finished.contains(id));
        ensure(open.is_none(), || format!("{open:?} never finishes"))
    }
}

fn same<T: PartialEq + std::fmt::Debug>(live: &[T], stored: &[T]) -> Verdict {
    let at = live.iter().zip(stored).take_while(|(a, b)| a == b).count();
    let around = |all: &[T]| format!("{:?}", &all[at.saturating_sub(1)..all.len().min(at + 2)]);
    ensure(live == stored, || {
        format!("differs\nlive:   {}\nstored: {}", around(live), around(stored))
    })
}
