//! `enters`, `eager`, a tool's own limit, and how many calls run at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Platform};
use indelible::{Call, Content};

use crate::disk::Disk;
use crate::harness::{Log, assert_has, call, done, last, offered, results, script};

/// Hands a plan in.
#[tool]
fn submit(good: bool) -> Result<(), &'static str> {
    good.then_some(()).ok_or("not good")
}

/// Prints a log.
#[tool]
fn print() -> Content {
    Content::from("first line, ").with("the middle, ").with("last line")
}

#[tokio::test]
async fn a_success_enters_the_mode_and_then_unlocks() {
    let plan = |good: bool| Answer::call("submit", format!(r#"{{"good": {good}}}"#));
    let (sim, disk) = (script([plan(false), plan(true), done()]), Disk::new());
    let agent = || {
        session! {
            model = "claude-opus-5-5", system = "You plan.",
            tools(submit(enters(edit), unlocks(late)), print, print as late(deferred)),
            modes(plan(tools(submit)), edit(tools(print), instruct = "Edit now.")),
        }
    };
    agent().open(&sim.client(), &*disk, "a").await.unwrap().ask("Go.").await.unwrap();
    assert_eq!(sim.requests()[1].offered(), ["submit"]);
    assert_eq!(offered(&sim), ["late", "print"]);
    assert_has(last(&sim).system_texts().last().unwrap(), "Edit now.");
    assert_eq!(
        agent().open(&sim.client(), &*disk, "a").await.unwrap().mode().unwrap().name(),
        "edit"
    );
}

#[tokio::test]
async fn a_tools_own_limit_replaces_the_agents_and_a_cut_keeps_both_ends() {
    let sim = script([call("print").and(call("roomy")).and(call("tight")), done()]);
    let agent = session! {
        model = "claude-opus-5-5", system = "You print.", max_result_bytes = 18,
        tools(print, print as roomy(max_result_bytes = 33), print as tight(max_result_bytes = 1)),
    };
    agent.start(&sim.client()).ask("Go.").await.unwrap();
    assert_eq!(
        results(&sim),
        [
            "first lin\n[The result was cut: 15 of 33 bytes are left out here.]\n\nlast line",
            "first line, \nthe middle, \nlast line",
            "f\n[The result was cut: 32 of 33 bytes are left out here.]\n",
        ]
    );
}

#[tokio::test]
async fn eager_input_is_asked_for_where_the_platform_takes_it() {
    for (platform, is_sent) in [(Platform::Claude, true), (Platform::Bedrock, false)] {
        let sim = script([Answer::call("submit", r#"{"good": tru"#), done()]);
        sim.platform(platform);
        let agent =
            session! { model = "claude-sonnet-4-6", system = "You plan.", tools(submit(eager)) };
        agent.start(&sim.client()).ask("Go.").await.unwrap();
        assert_eq!(last(&sim).json()["tools"][0]["eager_input_streaming"] == true, is_sent);
        assert_has(&results(&sim)[0], "INVALID_JSON");
    }
}

#[agent(model = "claude-opus-5-5", system = "You work.", tools(self.work, self.hang), max_parallel_calls = 3)]
#[derive(Clone, Default)]
struct Crew {
    running: Arc<AtomicUsize>,
    most: Arc<AtomicUsize>,
    log: Log,
}

impl Crew {
    /// Works a little.
    #[tool]
    async fn work(&self) {
        self.most.fetch_max(self.running.fetch_add(1, SeqCst) + 1, SeqCst);
        tokio::time::sleep(Duration::from_millis(2)).await;
        self.running.fetch_sub(1, SeqCst);
        self.log.note(format!("worked {}", self.log.entries().len()));
    }

    /// Never ends.
    #[tool]
    async fn hang(&self, call: &Call) {
        call.cancelled().await;
        std::future::pending().await
    }
}

fn calls(tools: &[(&str, usize)]) -> Answer {
    let each = tools.iter().flat_map(|(tool, times)| std::iter::repeat_n(*tool, *times));
    each.map(call).reduce(Answer::and).unwrap()
}

#[tokio::test]
async fn no_more_calls_run_at_once_than_the_limit_and_a_slow_one_holds_up_no_other() {
    let (sim, crew) = (script([calls(&[("hang", 1), ("work", 20)])]), Crew::default());
    crate::harness::cancel_when(
        &mut crew.clone().start(&sim.client()),
        crew.log.until("worked 19"),
    )
    .await;
    assert_eq!(crew.most.load(SeqCst), 2);
}

#[tokio::test]
async fn a_call_that_still_waits_for_room_survives_a_crash() {
    let (sim, disk, crew) =
        (script([calls(&[("hang", 3), ("work", 2)]), done()]), Disk::new(), Crew::default());
    let mut chat = crew.clone().open(&sim.client(), &*disk, "a").await.unwrap();
    let mut events = chat.ask("Go.").stream();
    while !matches!(events.next().await.unwrap().unwrap(), Event::ToolStarted { .. }) {}
    disk.put("b", disk.journal("a"));
    crew.open(&sim.client(), &*disk, "b").await.unwrap().proceed().await.unwrap();
    assert_has(&results(&sim)[2], "outcome is unknown");
    assert_eq!(results(&sim)[3..], ["Done."; 2]);
}
