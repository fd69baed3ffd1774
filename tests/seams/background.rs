//! Calls that go on while the model works.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};
use indelible::{ErrorKind, Need, Status};
use serde_json::{Value, json};

use crate::harness::{
    assert_grows, call, done, filler, kinds, last, pick, results, watch, watch_with,
};
use crate::office::{Office, disk};
use crate::site::{failure, sites};
use crate::store::Shaky;

const RUNNING: &str = "The call is running in the background. Its result will come later.";

macro_rules! builder {
    ($name:ident, $($keys:tt)*) => {
        #[agent(
            system = "You build things.",
            tools(
                self.office.desk.wait as build(background),
                self.office.desk.wait as rebuild(background, idempotent),
                self.office.desk.wait as hurry(background, timeout = "50ms"),
                self.office.start(background),
                self.office.desk.read,
                self.office.desk.write(serial),
                self.office.send(approve),
            ),
            $($keys)*
        )]
        #[derive(Clone, Default)]
        struct $name {
            office: Office,
        }
    };
}

builder!(Builder, model = "claude-opus-5-5");
builder!(Small, model = "claude-haiku-5-5");
builder!(Forgetful, model = "claude-opus-5-5", compact(threshold, at = 50_000));

fn wait() -> Answer {
    Answer::call("wait", "{}")
}

/// The `status` of each result in the last user message, or `-`.
fn statuses(request: &Request) -> Vec<String> {
    let messages = request.messages();
    let said = messages.iter().rfind(|message| message["role"] == "user").unwrap();
    let results =
        said["content"].as_array().unwrap().iter().filter(|it| it["type"] == "tool_result");
    results.map(|result| result["status"].as_str().unwrap_or("-").to_owned()).collect()
}

fn is_start_of(event: &Event, tool: &str) -> bool {
    matches!(event, Event::ToolStarted { name, .. } if name == tool)
}

#[tokio::test]
async fn the_model_works_on_and_then_waits_for_the_result() {
    let script =
        || Simulator::start([call("build", "go").id("b"), call("write", "a"), wait(), done()]);
    for site in sites::<Builder>(script) {
        let (mut chat, desk) = (site.open().await, &site.agent.office.desk);
        let free = |event: &Event| _ = is_start_of(event, "wait").then(|| desk.note("go"));
        let seen = watch_with(chat.ask("Build it."), free).await;

        let requests = site.sim.requests();
        assert_eq!(
            requests[0].json()["tools"][7],
            json!({"type": "wait_20261101", "name": "wait"})
        );
        assert_eq!(
            (results(&requests[1]), statuses(&requests[1])),
            (vec![RUNNING.into()], vec!["running".into()])
        );
        assert_eq!(results(&requests[2]), ["wrote a"], "a serial call does not wait for it");
        assert_eq!(results(&requests[3]), ["A result arrived.", "saw go"]);
        assert_eq!(statuses(&requests[3]), ["-", "completed"]);
        assert_eq!(
            pick!(seen, Event::ToolFinished { name, .. } => name),
            ["write", "build", "wait"]
        );
        assert_eq!(site.next(chat).await.status(), Status::Idle);
        assert_grows(&requests);
    }
}

#[tokio::test]
async fn a_turn_does_not_end_while_a_call_runs() {
    let sim = Simulator::start([
        call("build", "go"),
        Answer::text("It is building."),
        Answer::text("It is built."),
    ]);
    let mut chat = Builder::default().start(&sim.client());
    let (desk, mut replies) = (chat.agent().office.desk.clone(), 0);
    let seen = watch_with(chat.ask("Build it."), |event| {
        replies += u8::from(matches!(event, Event::Spent { .. }));
        (replies == 2).then(|| desk.note("go"));
    });
    assert_eq!(seen.await.outcome.unwrap().text(), "It is built.");
    assert_eq!(kinds(last(&sim).messages().last().unwrap()), ["tool_result"]);
    assert_eq!(chat.transcript().turns(), 1);
}

#[tokio::test]
async fn a_result_that_is_there_in_time_is_an_ordinary_one() {
    let sim = Simulator::start([call("build", "wait hurry").and(call("write", "a")), done()]);
    let mut chat = Builder::default().start(&sim.client());
    chat.agent().office.desk.note("wait hurry");
    let mut events = chat.ask("Build it.").stream();
    while let Some(event) = events.next().await {
        // The turn stands still, while its calls run on.
        if is_start_of(&event.unwrap(), "build") {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
    assert_eq!(statuses(&last(&sim)), ["-", "-"]);
    assert_eq!(results(&last(&sim)), ["saw wait hurry", "wrote a"]);
}

#[tokio::test]
async fn a_wait_meets_its_limit_while_progress_outruns_the_reader() {
    /// Reports for ever.
    #[tool]
    async fn chatter(call: &indelible::Call) {
        while !call.is_cancelled() {
            (0..10).for_each(|_| call.progress("more"));
            tokio::task::yield_now().await;
        }
    }
    let limited = Answer::call("wait", r#"{"timeout_seconds": 0.02}"#);
    let sim = Simulator::start([Answer::call("chatter", "{}"), limited]);
    let agent = session! { model = "claude-opus-5-5", system = "Go.", tools(chatter(background)) };
    let mut chat = agent.start(&sim.client());
    let mut events = chat.ask("Go.").stream();
    let name = loop {
        match events.next().await.unwrap().unwrap() {
            Event::ToolFinished { name, .. } => break name,
            _ => tokio::task::yield_now().await,
        }
    };
    assert_eq!(name, "wait");
}

#[tokio::test]
async fn a_wait_ends_with_its_limit_with_input_or_at_once() {
    let limited = Answer::call("wait", r#"{"timeout_seconds": 0.02}"#);
    let script = [
        wait(),
        call("build", "go"),
        wait().and(call("read", "a")),
        limited,
        wait().id("w"),
        wait().id("x"),
        done(),
    ];
    let sim = Simulator::start(script);
    let mut chat = Builder::default().start(&sim.client());
    let (handle, desk) = (chat.handle(), chat.agent().office.desk.clone());
    let seen = watch_with(chat.ask("Build it."), |event| match event {
        Event::ToolStarted { id, .. } if id == "w" => handle.steer("Is it done?"),
        Event::ToolStarted { id, .. } if id == "x" => desk.note("go"),
        _ => {}
    });
    seen.await.outcome.unwrap();
    let first: Vec<String> = sim.requests()[1..].iter().map(|it| results(it).remove(0)).collect();
    let expected = [
        "No call is running.",
        RUNNING,
        "No news. The wait ended after 0 seconds.",
        "No news. The wait ended after 0.02 seconds.",
        "A message from the user arrived.",
        "A result arrived.",
    ];
    assert_eq!(first, expected);
}

#[tokio::test]
async fn a_call_that_times_out_fails_late() {
    let sim = Simulator::start([call("hurry", "never"), wait(), done()]);
    Builder::default().start(&sim.client()).ask("Build it.").await.unwrap();
    assert!(
        results(&last(&sim)).last().unwrap().starts_with("error: The call timed out after 50ms")
    );
}

#[tokio::test]
async fn a_later_outlives_its_turn_and_goes_out_with_the_next_request() {
    let script = || {
        Simulator::start([
            call("start", "job-7").id("j"),
            Answer::text("It has begun."),
            done(),
            done(),
        ])
    };
    for site in sites::<Builder>(script) {
        let mut chat = site.open().await;
        assert_eq!(chat.ask("Start it.").await.unwrap().text(), "It has begun.");
        chat = site.next(chat).await;
        let [call] = &chat.pending()[..] else { panic!("{:?}", chat.pending()) };
        assert_eq!(
            (call.needs(), call.note(), chat.status()),
            (Need::Result, Some("job-7"), Status::AwaitingResult)
        );
        chat.ask("Something else.").await.unwrap();

        chat = site.next(chat).await;
        chat.supply("j", Err::<(), _>("out of paper")).await.unwrap();
        chat = site.next(chat).await;
        assert_eq!(
            (chat.status(), chat.is_idle(), chat.pending()),
            (Status::Interrupted, false, vec![])
        );
        chat.ask("And?").await.unwrap();
        let request = last(&site.sim);
        assert_eq!(kinds(request.messages().last().unwrap()), ["tool_result", "text"]);
        assert_eq!(
            (results(&request), statuses(&request)),
            (vec!["error: out of paper".into()], vec!["failed".into()])
        );
        assert_grows(&site.sim.requests());
    }
}

#[tokio::test]
async fn a_wait_for_a_later_pauses_the_turn_and_does_not_bar_input() {
    let script = || Simulator::start([call("start", "a").id("j"), wait(), wait(), done()]);
    for site in sites::<Builder>(script) {
        let mut chat = site.open().await;
        assert_eq!(failure(chat.ask("Start it.")).await, ErrorKind::ResultNeeded);
        chat = site.next(chat).await;
        assert_eq!((chat.status(), chat.pending().len()), (Status::AwaitingResult, 1));
        assert_eq!(failure(chat.proceed()).await, ErrorKind::ResultNeeded);
        assert_eq!(failure(chat.ask("Hello?")).await, ErrorKind::ResultNeeded);
        assert_eq!(results(&last(&site.sim)), ["The wait ended, because new input came first."]);

        chat = site.next(chat).await;
        chat.supply("j", "printed").await.unwrap();
        assert_eq!(chat.status(), Status::Interrupted);
        site.next(chat).await.proceed().await.unwrap();
        assert_eq!(results(&last(&site.sim)), ["A result arrived.", "printed"]);
    }
}

#[tokio::test]
async fn after_a_crash_only_an_idempotent_call_runs_again() {
    let both = call("build", "go").and(call("rebuild", "again"));
    let script = || Simulator::start([both.clone(), wait(), wait(), done()]);
    let site = sites::<Builder>(script).next().unwrap();
    let (mut chat, desk) = (site.open().await, &site.agent.office.desk);
    let mut events = chat.ask("Build it.").stream();
    while !is_start_of(&events.next().await.unwrap().unwrap(), "wait") {}
    let mut crashed = site.after_a_crash().await;
    drop(events);

    assert_eq!(crashed.status(), Status::Interrupted);
    let free = |event: &Event| _ = is_start_of(event, "wait").then(|| desk.note("again"));
    watch_with(crashed.proceed(), free).await.outcome.unwrap();
    let requests = site.sim.requests();
    assert!(results(&requests[2])[1].contains("outcome is unknown"));
    assert_eq!(results(&requests[3]), ["A result arrived.", "saw again"]);
    assert_eq!(desk.log().iter().filter(|entry| *entry == "wait go").count(), 1);
}

#[tokio::test]
async fn an_interruption_leaves_it_running_and_a_cancellation_ends_it() {
    let sim = Simulator::start([call("build", "never"), wait().id("w"), wait().id("x"), done()]);
    let mut chat = Builder::default().start(&sim.client());
    let handle = chat.handle();
    let seen = watch_with(chat.ask("Build it."), |event| match event {
        Event::ToolStarted { id, .. } if id == "w" => handle.interrupt("Meanwhile, hello."),
        Event::ToolStarted { id, .. } if id == "x" => handle.cancel(),
        _ => {}
    });
    let seen = seen.await;
    assert_eq!(pick!(seen, Event::ToolFinished { name, .. } => name), ["wait", "build", "wait"]);
    assert_eq!(seen.outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    chat.ask("Well?").await.unwrap();
    assert_eq!(statuses(&last(&sim)), ["-", "failed"]);
}

#[tokio::test]
async fn a_failure_or_an_approval_waits_until_the_result_is_safe() {
    for (second, kind) in [
        (Fault::status(500).into(), ErrorKind::Server),
        (call("send", "x"), ErrorKind::ApprovalNeeded),
    ] {
        let site =
            sites::<Builder>(|| Simulator::start([call("build", "go"), second.clone(), done()]))
                .next()
                .unwrap();
        let (mut chat, desk) = (site.open().await, &site.agent.office.desk);
        let free = async {
            while site.sim.requests().len() < 2 {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
            desk.note("go");
        };
        assert_eq!(tokio::join!(failure(chat.ask("Build it.")), free).0, kind);
        let mut chat = site.after_a_crash().await;
        for call in chat.pending() {
            chat.approve(call.id()).await.unwrap();
        }
        chat.proceed().await.unwrap();
        assert_eq!(results(&last(&site.sim)).last().unwrap(), "saw go");
    }
}

#[tokio::test]
async fn nothing_begins_while_the_store_is_down() {
    let (sim, store) =
        (Simulator::start([call("build", "go"), call("write", "a"), done()]), Shaky::default());
    let mut chat = Builder::default().open(&sim.client(), &store, "a").await.unwrap();
    let desk = chat.agent().office.desk.clone();
    store.disk().fails_at = Some(r#""name":"write","input""#);
    let free = async {
        while sim.requests().len() < 2 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert_eq!(desk.log(), ["wait go"]);
        store.disk().fails_at = None;
        desk.note("go");
    };
    tokio::join!(chat.ask("Build it."), free).0.unwrap();
    assert_eq!(results(&last(&sim)), ["wrote a", "saw go"]);
}

fn said_last(request: &Request) -> Vec<Value> {
    request.messages().iter().rfind(|it| it["role"] == "user").unwrap()["content"]
        .as_array()
        .unwrap()
        .clone()
}

#[tokio::test]
async fn a_result_comes_in_words_where_the_api_could_not_pair_it() {
    for cause in ["a summary", "the server's summary", "an empty reply"] {
        let second = if cause == "an empty reply" { Answer::empty() } else { done() };
        let sim = Simulator::start([call("start", "a").id("j"), second, done(), done()]);
        let mut chat = Forgetful::default().start(&sim.client());
        chat.ask("Start it.").await.unwrap();
        if cause == "a summary" {
            assert!(chat.compact().await.unwrap());
        } else if cause == "the server's summary" {
            chat.ask(filler(60_000)).await.unwrap();
            assert_eq!(chat.usage().compactions(), 1);
        }
        chat.supply("j", "printed").await.unwrap();
        chat.proceed().await.unwrap();
        let said = said_last(&last(&sim));
        assert!(
            said[0]["text"]
                .as_str()
                .unwrap()
                .starts_with("[The call j, which ran in the background, has finished."),
            "{cause}"
        );
        assert_eq!((&said[1]["text"], said.len()), (&json!("printed"), 3), "{cause}");
    }
}

#[tokio::test]
async fn haiku_gets_a_late_result_apart_from_the_users_words() {
    let sim = Simulator::start([
        call("start", "a").id("j"),
        done(),
        Answer::text("Noted."),
        Answer::text("Hello."),
    ]);
    let mut chat = Small::default().start(&sim.client());
    chat.ask("Start it.").await.unwrap();
    chat.supply("j", "printed").await.unwrap();
    assert_eq!(chat.ask("Hello?").await.unwrap().text(), "Hello.");
    let types = |request| {
        said_last(request).iter().map(|it| it["type"].to_string()).collect::<Vec<_>>().concat()
    };
    assert_eq!(
        sim.requests()[2..].iter().map(types).collect::<Vec<_>>(),
        [r#""tool_result""#, r#""text""#]
    );
}

#[tokio::test]
async fn a_deploy_neither_adds_the_wait_tool_nor_takes_it_away() {
    let (store, _folder) = disk();
    let plain =
        || session! { model = "claude-opus-5-5", system = "You build things.", compact(signed) };

    let sim = Simulator::start([done(), call("start", "a"), done()]);
    plain().open(&sim.client(), &store, "old").await.unwrap().ask("Hello.").await.unwrap();
    let mut chat = Builder::default().open(&sim.client(), &store, "old").await.unwrap();
    assert_eq!(
        failure(chat.ask("Start it.")).await,
        ErrorKind::ResultNeeded,
        "it is an ordinary call"
    );

    let sim = Simulator::start([call("start", "a").id("j"), done(), done(), done()]);
    Builder::default()
        .open(&sim.client(), &store, "new")
        .await
        .unwrap()
        .ask("Start it.")
        .await
        .unwrap();
    let mut chat = plain().open(&sim.client(), &store, "new").await.unwrap();
    chat.supply("j", "printed").await.unwrap();
    let seen = watch(chat.proceed()).await;
    assert_eq!((seen.outcome.is_ok(), last(&sim).offered()), (true, &["wait".to_owned()][..]));
    assert!(chat.compact().await.unwrap());
    assert!(last(&sim).json()["compaction"].is_null(), "the client writes the summary");
    chat.ask("Again.").await.unwrap();
    assert!(last(&sim).offered().is_empty());
}

#[tokio::test]
async fn a_tool_of_ones_own_cannot_take_the_name_wait() {
    let agent = session! {
        model = "claude-opus-5-5",
        system = "You wait.",
        with(office: Office = Office::default()),
        tools(self.office.desk.wait, self.office.start(background)),
    };
    assert!(agent.prefix().unwrap_err().message().contains("takes the name `wait`"));
}
