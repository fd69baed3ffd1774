//! `check` finds no edit in what this library sends.

use indelible::FileStore;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};
use serde_json::json;

use crate::bodies::{NONE, with};
use crate::command::edits;

/// Reads a record.
#[tool]
fn read() -> String {
    "A word. ".repeat(150)
}

/// Writes a record.
#[tool]
fn write() {}

macro_rules! clerk {
    ($($keys:tt)*) => {
        session! {
            model = "claude-fable-5-2",
            system = "You keep the records.",
            tools(read, write(deferred)),
            $($keys)*
        }
    };
}

/// A model that reads once for each question and always says the same, so that text tells no
/// conversation from another.
fn simulator() -> Simulator {
    Simulator::with(|request| match request.tool_results() {
        [] if !request.is_paused() => Answer::call("read", "{}"),
        _ => Answer::text("Done."),
    })
}

async fn talk<A: Agent>(chat: &mut Session<A>, turns: usize) {
    for _ in 0..turns {
        chat.ask("Go on.").await.unwrap();
    }
}

fn bodies(sim: &Simulator) -> Vec<String> {
    sim.requests().iter().map(Request::body).map(String::from).collect()
}

async fn steering() -> Vec<String> {
    let sim = simulator();
    let agent = clerk! {
        effort(high, allow(low)),
        remind = "Be brief.",
        modes(plan(instruct = "Only look."), act(tools(read, write), effort = low)),
    };
    let mut chat = agent.start(&sim.client());
    talk(&mut chat, 1).await;
    chat.offer(chat.tools().write);
    chat.remind("It is late.");
    talk(&mut chat, 1).await;
    chat.enter(chat.modes().act);
    chat.instruct("Use metric units.");
    chat.count_tokens().await.unwrap();
    talk(&mut chat, 1).await;
    talk(&mut chat.fork_at(1).unwrap(), 1).await;
    chat.withdraw(chat.tools().write);
    talk(&mut chat, 1).await;
    bodies(&sim)
}

async fn failures() -> Vec<String> {
    let sim = simulator();
    let mut chat = clerk!(remind = "Be brief.").start(&sim.client());
    talk(&mut chat, 1).await;
    sim.push(Fault::status(529)).push(Fault::cut_after(3));
    talk(&mut chat, 1).await;

    sim.push(Fault::status(401));
    chat.instruct("Use metric units.");
    chat.ask("This fails.").await.unwrap_err();
    talk(&mut chat, 1).await;

    sim.push(Answer::call("read", "{}")).push(Fault::status(401));
    chat.ask("This fails later.").await.unwrap_err();
    chat.retract();
    talk(&mut chat, 1).await;

    sim.push(Answer::call("read", "{}")).push(Fault::status(401));
    chat.ask("This fails with a reminder at its end.").await.unwrap_err();
    talk(&mut chat, 1).await;

    sim.push(Answer::refusal());
    chat.ask("This is refused.").await.unwrap_err();
    sim.push(Answer::call("read", "{}")).push(Answer::empty());
    let _ = chat.ask("This gets an empty reply.").await;
    talk(&mut chat, 2).await;
    bodies(&sim)
}

async fn compacting(agent: impl Agent) -> Vec<String> {
    let sim = simulator();
    sim.compaction_trigger(1500);
    let mut chat = agent.start(&sim.client());
    chat.instruct("Use metric units.");
    talk(&mut chat, 12).await;
    assert!(chat.usage().compactions() > 1);
    bodies(&sim)
}

async fn falling_back() -> Vec<String> {
    let sim = simulator();
    let mut chat = clerk!(fallback("claude-opus-5")).start(&sim.client());
    talk(&mut chat, 1).await;
    sim.push(Answer::text("Well,").and(Answer::refusal()));
    talk(&mut chat, 2).await;
    assert!(chat.usage().fallbacks() > 0);
    bodies(&sim)
}

async fn deploying() -> Vec<String> {
    let (sim, folder) = (simulator(), tempfile::tempdir().unwrap());
    let (client, store) = (sim.client(), FileStore::new(folder.path()));
    talk(&mut clerk!().open(&client, &store, "a").await.unwrap(), 2).await;
    let next = session! { model = "claude-fable-5-2", system = "You audit.", tools(write, read) };
    let mut chat = next.open(&client, &store, "a").await.unwrap();
    talk(&mut chat, 2).await;
    assert!(chat.compact().await.unwrap());
    talk(&mut chat, 2).await;
    drop(chat);
    let lesser = session! { model = "claude-haiku-4-5", system = "You file.", tools(read) };
    talk(&mut lesser.open(&client, &store, "a").await.unwrap(), 2).await;
    bodies(&sim)
}

async fn on_threads() -> Vec<String> {
    let sim = simulator();
    let mut chat = clerk!(threads).start(&sim.client());
    for _ in 0..3 {
        talk(&mut chat, 2).await;
        sim.expire_threads();
    }
    bodies(&sim)
}

#[tokio::test]
async fn our_sessions_have_no_edit_alone_or_interleaved() {
    let captures = [
        ("steering", steering().await),
        ("failures", failures().await),
        ("threshold", compacting(clerk!(compact(threshold))).await),
        ("signed", compacting(clerk!(compact(signed, at = 1500))).await),
        ("signed, kept", compacting(clerk!(compact(signed, at = 1500, keep = 1))).await),
        ("background", compacting(clerk!(compact(signed, at = 1500, keep = 2, background))).await),
        ("client", compacting(clerk!(compact(client, at = 1500))).await),
        ("client, kept", compacting(clerk!(compact(client, at = 1500, keep = 2))).await),
        ("fallback", falling_back().await),
        ("deploy", deploying().await),
        ("threads", on_threads().await),
    ];
    for (name, bodies) in &captures {
        assert_eq!(edits(bodies), NONE, "{name}");

        // That is not for want of looking.
        let last = bodies.iter().rfind(|body| !body.contains(r#""type":"continue""#)).unwrap();
        let last = with(serde_json::from_str(last).unwrap(), |it| it["system"] = json!("Other."));
        let found = edits(&[bodies, &[last.to_string()][..]].concat());
        assert!(matches!(&found[..], [only] if only.ends_with(" system")), "{name}: {found:?}");
    }
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut queues: Vec<_> = captures.iter().map(|(_, bodies)| bodies.iter()).collect();
        let mut mixed = Vec::new();
        while !queues.is_empty() {
            let index = random.usize(..queues.len());
            match queues[index].next() {
                Some(body) => mixed.push(body),
                None => _ = queues.swap_remove(index),
            }
        }
        assert_eq!(edits(&mixed), NONE, "seed {seed}");
    }
}
