//! What turns report, and what a stored session tells of them.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{
    Call, Error, FileStore, Hooks, Instruction, Reply, Review, SearchResult, ServerTool,
    StoredSession, Turn,
};
use serde_json::{Value, json};

use crate::harness::{call, done, pick, watch, watch_with};
use crate::office::{Office, disk};
use crate::site::sites;
use crate::store::Shaky;

const MANUAL: &str = include_str!("../../docs/events.md");

#[agent(
    model = "claude-opus-5-5",
    system = "You look things up.",
    thinking(display = summarized),
    tools(self.office.desk.read, self.office.send(approve), self.office.start, search, delegate, chatter, server(ServerTool::WEB_SEARCH)),
    hooks(self),
)]
#[derive(Clone, Default)]
struct Scholar {
    office: Office,
}

impl Hooks for Scholar {
    async fn review(&self, reply: &Reply) -> Review {
        match reply.text().contains("Rude") {
            true => Review::Revise(Instruction::trusted("Be polite.")),
            false => Review::Accept,
        }
    }
}

/// Searches the handbook.
#[tool]
fn search() -> SearchResult {
    SearchResult::new("returns.md", "Returns", ["Returns are free."])
}

/// Has a helper do it.
#[tool]
async fn delegate(call: &Call) -> Result<String, Error> {
    let helper = session! { model = "claude-haiku-5-5", system = "You help.", tools(chatter) };
    Ok(call.start(helper).ask("Help.").await?.to_string())
}

/// Reports on itself.
#[tool]
fn chatter(lines: u32, call: &Call) -> String {
    (0..lines).for_each(|line| call.progress(format!("line {line}")));
    format!("{:?}", call.session_id())
}

fn cited(text: &str) -> Answer {
    let citation = json!({
        "type": "search_result_location", "source": "returns.md", "title": "Returns",
        "cited_text": "Returns are free.", "search_result_index": 0, "start_block_index": 0, "end_block_index": 1,
    });
    Answer::block(json!({"type": "text", "text": text, "citations": [citation]}))
}

fn kinds<'a>(events: impl IntoIterator<Item = &'a Event>) -> String {
    let mut kinds: Vec<String> =
        events.into_iter().map(|it| json!(it)["type"].as_str().unwrap().into()).collect();
    kinds.retain(|kind| kind != "spent" && kind != "thinking");
    kinds.dedup();
    kinds.join(" ")
}

async fn past(store: &FileStore, id: &str) -> Vec<Event> {
    StoredSession::read(store, id).await.unwrap().events().map(|it| it.event().clone()).collect()
}

#[tokio::test]
async fn the_input_of_a_call_shows_while_it_is_written() {
    let sim = Simulator::start([call("read", "a long name").id("r").fault(Fault::stall_after(9))]);
    let mut chat = Scholar::default().start(&sim.client());
    let (mut events, mut written) = (chat.ask("Read.").stream(), String::new());
    while written.is_empty() {
        if let Event::ToolInput { id, name, input, .. } = events.next().await.unwrap().unwrap() {
            assert_eq!((&*id, &*name), ("r", "read"));
            written += &input;
        }
    }
    assert!(r#"{"name":"a long"#.starts_with(&written), "{written}");
}

#[tokio::test]
async fn a_reply_that_calls_a_tool_keeps_its_citations() {
    let citing = Answer::text("So: ").and(cited("they are free")).and(call("read", "a"));
    let (sim, (store, _folder)) =
        (Simulator::start([Answer::call("search", "{}"), citing, cited("Free.")]), disk());
    let mut chat = Scholar::default().open(&sim.client(), &store, "a").await.unwrap();
    let seen = watch(chat.ask("Are returns free?")).await;

    let live = pick!(seen, Event::Citation(citation) => citation.clone());
    assert_eq!(live.iter().map(|it| it.span()).collect::<Vec<_>>(), [4..17, 0..5]);
    assert_eq!(
        (live[0].url().unwrap(), live[0].cited_text().unwrap()),
        ("returns.md".into(), "Returns are free.".into())
    );
    assert_eq!(seen.outcome.unwrap().citations(), live[1..]);
    let stored = past(&store, "a")
        .await
        .into_iter()
        .filter_map(|it| if let Event::Citation(it) = it { Some(it) } else { None });
    assert_eq!(stored.collect::<Vec<_>>(), live);
}

#[tokio::test]
async fn a_server_tool_shows_its_start_and_its_end_across_a_pause() {
    let failed = json!({"type": "web_search_tool_result_error", "error_code": "unavailable"});
    let sim = Simulator::start([
        Answer::server_call("web_search", r#"{"query":"q"}"#).id("s"),
        Answer::server_result("web_search_tool_result", failed).and(done()),
    ]);
    let seen = watch(Scholar::default().start(&sim.client()).ask("Search.")).await;
    assert_eq!(
        pick!(seen, Event::ServerToolStarted { id, name, input, .. } => [id, name, input]),
        [["s", "web_search", r#"{"query":"q"}"#]]
    );
    assert_eq!(
        pick!(seen, Event::ServerToolFinished { id, is_error, .. } => (&**id, *is_error)),
        [("s", true)]
    );
}

#[tokio::test]
async fn what_happens_between_turns_is_told_once_by_the_next() {
    let script = || {
        Simulator::start([
            call("send", "a").id("s").and(call("start", "b").id("j")),
            done(),
            done(),
        ])
    };
    for site in sites::<Scholar>(script) {
        let mut chat = site.open().await;
        let seen = watch(chat.ask("Go.")).await;
        let waiting = pick!(seen, Event::CallWaiting(call) => call.clone());
        assert_eq!(waiting.into_iter().rev().collect::<Vec<_>>(), chat.pending());

        chat = site.next(chat).await;
        chat.deny("s", "Not now.").await.unwrap();
        chat = site.next(chat).await;
        chat.supply("j", "printed").await.unwrap();
        chat.handle().steer("And hurry.");
        chat = site.next(chat).await;
        let seen = watch(chat.proceed()).await;
        assert_eq!(kinds(&seen.events), "tool_finished input reply_started text");
        let finished =
            pick!(seen, Event::ToolFinished { output, is_error, .. } => (output.text(), *is_error));
        assert_eq!(
            finished,
            [("A person denied this call. Not now.".into(), true), ("printed".into(), false)]
        );
        assert_eq!(
            kinds(&watch(site.next(chat).await.ask("Next.")).await.events),
            "input reply_started text"
        );
    }
}

#[tokio::test]
async fn a_call_that_never_runs_is_finished_all_the_same() {
    let broken_off = Answer::text("Let me see.")
        .and(call("read", "a").id("second"))
        .fault(Fault::stall_after(13));
    let sim = Simulator::start([call("read", "a").id("first"), broken_off, done()]);
    let mut chat = Scholar::default().start(&sim.client());
    let mut handle = Some(chat.handle());
    let interrupt = |event: &Event| {
        let is_second = matches!(event, Event::ToolInput { id, .. } if id == "second");
        handle.take_if(|_| is_second).into_iter().for_each(|it| it.interrupt("Stop."));
    };
    let seen = watch_with(chat.ask("Go.").no_tools(), interrupt).await;
    assert_eq!(
        pick!(seen, Event::ToolFinished { id, is_error: true, .. } => id),
        ["first", "second"]
    );
    assert!(pick!(seen, Event::ToolStarted { .. } => ()).is_empty());
}

#[tokio::test]
async fn progress_and_the_steps_of_a_subagent_come_ahead_of_the_result() {
    let script = [
        Answer::call("delegate", "{}").id("d"),
        Answer::call("chatter", r#"{"lines":2}"#),
        done(),
        Answer::call("chatter", r#"{"lines":3}"#),
        done(),
    ];
    let (sim, (store, _folder)) = (Simulator::start(script), disk());
    let mut chat = Scholar::default().open(&sim.client(), &store, "a").await.unwrap();
    let seen = watch(chat.ask("Go.")).await;

    assert_eq!(
        kinds(pick!(seen, Event::Subagent { event, .. } => &**event)),
        "input reply_started tool_input tool_started tool_progress tool_finished reply_started text done"
    );
    assert!(pick!(seen, Event::Subagent { id, .. } => id).iter().all(|id| *id == "d"));
    assert!(kinds(&seen.events).contains("tool_started subagent tool_finished"));
    assert!(kinds(&seen.events).contains("tool_started tool_progress tool_finished"));
    assert_eq!(
        pick!(seen, Event::ToolProgress { text, .. } => text),
        ["line 0", "line 1", "line 2"]
    );
    assert_eq!(pick!(seen, Event::ToolFinished { output, .. } => output.text())[1], r#"Some("a")"#);

    let spent = pick!(seen, Event::Spent { usage, context, .. } => (usage.requests(), *context));
    assert_eq!(spent.iter().map(|it| it.0).sum::<u64>(), 5);
    assert_eq!(spent.iter().filter_map(|it| it.1).count(), 3);
    assert_eq!(spent.last().unwrap().1, Some(chat.context_tokens()));
    assert!(!kinds(&past(&store, "a").await).contains("subagent"));
}

#[tokio::test]
async fn a_flood_of_progress_does_not_pile_up() {
    let sim = Simulator::start([Answer::call("chatter", r#"{"lines":50000}"#), done()]);
    let mut chat = Scholar::default().start(&sim.client());
    let (mut events, mut lines) = (chat.ask("Go.").stream(), 0);
    while let Some(event) = events.next().await {
        match event.unwrap() {
            Event::ToolStarted { .. } => tokio::time::sleep(Duration::from_millis(500)).await,
            Event::ToolProgress { .. } => lines += 1,
            _ => {}
        }
    }
    assert!((1000..50_000).contains(&lines), "{lines}");
}

#[tokio::test]
async fn the_past_has_times_and_no_revised_reply_also_in_a_stored_fork() {
    let rude = Answer::text("Rude words.").and(call("read", "x"));
    let (sim, (store, _folder)) =
        (Simulator::start([rude, call("read", "a"), done(), done()]), disk());
    let before = SystemTime::now() - Duration::from_millis(1);
    let mut chat = Scholar::default().open(&sim.client(), &store, "a").await.unwrap();
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap();
    chat.fork().persist(&store, "b").await.unwrap();

    let turns = "tool_finished reply_started text done input reply_started text done";
    for (id, start) in [("a", "tool_started "), ("b", "")] {
        let stored = StoredSession::read(&store, id).await.unwrap();
        let events = past(&store, id).await;
        assert_eq!(kinds(&events), format!("input reply_started tool_input {start}{turns}"));
        assert!(
            !format!("{events:?}").contains("Rude")
                && !format!("{events:?}").contains("not accepted")
        );
        let inputs = events.iter().filter_map(|it| {
            if let Event::Input { turn, content, .. } = it {
                Some((*turn, content.text()))
            } else {
                None
            }
        });
        assert_eq!(inputs.collect::<Vec<_>>(), [(0, "One.".into()), (1, "Two.".into())]);
        assert!(
            stored.events().all(|it| (before..=SystemTime::now()).contains(&it.time().unwrap()))
        );
    }
}

#[tokio::test]
async fn a_journal_of_format_1_has_events_without_times() {
    let (store, _folder) = disk();
    std::fs::write(store.path("old").unwrap(), include_str!("../durable/fixtures/v1.jsonl"))
        .unwrap();
    let stored = StoredSession::read(&store, "old").await.unwrap();
    assert!(stored.events().all(|it| it.time().is_none()));
    let spent = stored.events().filter_map(|it| {
        if let Event::Spent { usage, .. } = it.event() { Some(usage.output()) } else { None }
    });
    assert_eq!(spent.sum::<u64>(), stored.usage().output());
    let kinds = kinds(stored.events().map(|it| it.event()));
    assert!(
        ["input reply_started", "tool_started tool_finished", "compacted", "done"]
            .iter()
            .all(|it| kinds.contains(it)),
        "{kinds}"
    );
}

async fn record(turn: Turn<'_>, all: &mut Vec<Value>) {
    let mut events = turn.stream();
    while let Some(event) = events.next().await {
        all.extend(event.ok().map(|event| json!(event)));
    }
}

/// The manual's table is the pin: each event that can be brought about has just the members of its row.
#[tokio::test]
async fn the_serialized_form_is_that_of_the_manual() {
    let searched = Answer::server_call("web_search", "{}")
        .and(Answer::server_result("web_search_tool_result", "[]"));
    let sim = Simulator::start([
        Answer::text("Half").fault(Fault::error_after(7)),
        searched.and(cited("Free.")).and(Answer::call("delegate", "{}")),
        done(),
        Answer::call("chatter", r#"{"lines":1}"#).id("c").and(call("send", "a").id("s")),
        done(),
        Answer::refusal().category("cyber"),
    ]);
    let (mut chat, mut all) = (Scholar::default().start(&sim.client()), Vec::new());
    record(chat.ask("One."), &mut all).await;
    chat.approve("s").await.unwrap();
    chat.handle().supply("nobody", ());
    record(chat.proceed(), &mut all).await;
    chat.handle().compact();
    record(chat.ask("Two."), &mut all).await;

    let mut seen = BTreeSet::new();
    for event in &all {
        let kind = event["type"].as_str().unwrap();
        let row = MANUAL.lines().find(|line| line.starts_with(&format!("| `{kind}` |")));
        let members =
            row.unwrap_or_else(|| panic!("the manual lacks `{kind}`")).split('|').nth(2).unwrap();
        let documented: BTreeSet<&str> =
            members.split('`').skip(1).step_by(2).chain(["type"]).collect();
        assert_eq!(
            event.as_object().unwrap().keys().map(|key| &**key).collect::<BTreeSet<_>>(),
            documented
        );
        seen.insert(kind);
    }
    assert_eq!(seen.len(), 22, "{seen:?}");
    let waiting = json!({"type": "call_waiting", "id": "s", "name": "send", "input": r#"{"name":"a"}"#, "needs": "approval", "reason": null, "note": null});
    let finished = json!({"type": "tool_finished", "id": "c", "name": "chatter", "output": [{"type": "text", "text": "None"}], "is_error": false});
    assert!(all.contains(&waiting) && all.contains(&finished));
    let usage = all.iter().find_map(|event| event["usage"].as_object()).unwrap();
    assert_eq!(
        usage.keys().map(|key| &**key).collect::<BTreeSet<_>>(),
        ["cache_read", "cache_write", "cost", "input", "output", "requests", "web_searches"].into()
    );
}

#[tokio::test]
async fn what_a_failed_write_has_held_back_is_told_once_it_is_stored() {
    for record in [r#"{"input""#, r#"{"spent""#, r#"{"finished""#] {
        let (sim, store) = (Simulator::start([call("read", "a"), done()]), Shaky::default());
        let mut chat = Scholar::default().open(&sim.client(), &store, "a").await.unwrap();
        store.disk().fails_at = Some(record);
        let (failed, second) = (watch(chat.ask("Go.")).await, watch(chat.proceed()).await);
        assert_eq!(failed.outcome.unwrap_err().kind(), indelible::ErrorKind::Store);
        let stored = StoredSession::read(&store, "a").await.unwrap();
        let facts = |events: Vec<&Event>| -> Vec<Value> {
            let kinds = ["input", "spent", "tool_finished"].map(Value::from);
            events.iter().map(|it| json!(it)).filter(|it| kinds.contains(&it["type"])).collect()
        };
        let live = facts(failed.events.iter().chain(&second.events).collect());
        assert_eq!(live, facts(stored.events().map(|it| it.event()).collect()), "{record}");
    }
}

#[tokio::test]
async fn a_summary_between_turns_is_told_by_the_next() {
    let (sim, (store, _folder)) = (Simulator::start([done(), done()]), disk());
    let open = async || {
        let agent = session! { model = "claude-opus-5-5", system = "You chat." };
        agent.open(&sim.client(), &store, "a").await.unwrap()
    };
    let mut chat = open().await;
    chat.ask("One.").await.unwrap();
    assert!(chat.compact().await.unwrap());
    chat.close().await.unwrap();
    let seen = watch(open().await.ask("Two.")).await;
    assert_eq!(pick!(seen, Event::Compacted { .. } => ()).len(), 1);
    assert_eq!(pick!(seen, Event::Spent { usage, .. } => usage.requests()).iter().sum::<u64>(), 2);
}
