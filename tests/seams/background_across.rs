//! Calls in the background, when a summary, a fork, a validator or a failing store comes between.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, Later, Status};
use tokio::sync::Semaphore;

use crate::harness::{call, done, kinds, last, pick, results, watch_with};
use crate::office::Office;
use crate::store::Shaky;

#[agent(
    model = "claude-opus-5-5",
    system = "You build things.",
    tools(
        self.office.desk.wait as build(background),
        self.office.start(background),
        self.office.desk.write,
    ),
    max_parallel_calls = 2,
)]
#[derive(Clone, Default)]
struct Builder {
    office: Office,
}

#[tokio::test]
async fn a_summary_does_not_make_an_answer_of_a_reply_that_waits() {
    let script =
        [call("build", "go"), Answer::text("It is building."), Answer::text("It is built.")];
    let sim = Simulator::start(script);
    let mut chat = Builder::default().start(&sim.client());
    let (handle, desk) = (chat.handle(), chat.agent().office.desk.clone());
    let mut replies = 0;
    let seen = watch_with(chat.ask("Build it."), |event| {
        replies += u8::from(matches!(event, Event::Spent { context: Some(_), .. }));
        if replies == 2 && matches!(event, Event::Spent { context: Some(_), .. }) {
            handle.compact();
            desk.note("go");
        }
    });
    assert_eq!(seen.await.outcome.unwrap().text(), "It is built.");
    assert_eq!((chat.usage().compactions(), chat.status()), (1, Status::Idle));
    assert!(last(&sim).body().contains("saw go"));
}

#[tokio::test]
async fn a_failed_write_is_tried_again_while_only_such_a_call_runs() {
    let script = [call("build", "wrote"), call("write", "a"), Answer::call("wait", "{}"), done()];
    let (sim, store) = (Simulator::start(script), Shaky::default());
    let mut chat = Builder::default().open(&sim.client(), &store, "a").await.unwrap();
    let desk = chat.agent().office.desk.clone();
    store.disk().fails_at = Some(r#""name":"write","input""#);
    let seen = watch_with(chat.ask("Build it."), |event| {
        if matches!(event, Event::ToolStarted { name, .. } if name == "wait") {
            desk.note("wrote");
        }
    });
    seen.await.outcome.unwrap();
    assert_eq!(store.disk().fails_at, None, "the write did fail");
}

#[tokio::test]
async fn calls_that_wait_for_room_start_as_those_in_the_background_end() {
    let calls = call("build", "a").and(call("build", "b")).and(call("write", "c"));
    let sim = Simulator::start([calls, Answer::call("wait", "{}"), done()]);
    let mut chat = Builder::default().start(&sim.client());
    let desk = chat.agent().office.desk.clone();
    let seen = watch_with(chat.ask("Build it."), |event| match event {
        Event::ToolStarted { input, .. } if input.contains(r#""b""#) => desk.note("a"),
        Event::ToolStarted { name, .. } if name == "wait" => desk.note("b"),
        _ => {}
    });
    let seen = seen.await;
    let ends = pick!(seen, Event::ToolFinished { name, .. } => name);
    assert_eq!(ends, ["build", "write", "build", "wait"]);
}

#[tokio::test]
async fn a_fork_has_the_calls_that_were_open_at_its_turn() {
    let start = |id: &str| [call("start", id).id(id), done()];
    let sim = Simulator::start([start("j"), start("k")].concat());
    let mut chat = Builder::default().start(&sim.client());
    chat.ask("Start one.").await.unwrap();
    chat.supply("j", "printed").await.unwrap();
    chat.ask("Start another.").await.unwrap();

    let open = |turn| {
        let pending = chat.fork_at(turn).unwrap().pending();
        Vec::from_iter(pending.iter().map(|call| call.id().to_owned()))
    };
    assert_eq!([open(0), open(1), open(2)], [vec![], vec!["j"], vec!["k"]]);
    let mut fork = chat.fork_at(1).unwrap();
    fork.supply("j", "printed anew").await.unwrap();
    sim.push(done());
    fork.ask("Well?").await.unwrap();
    assert_eq!(results(&last(&sim)), ["printed anew"]);
}

#[tokio::test]
async fn a_fork_keeps_a_call_that_a_summary_has_passed() {
    let sim = Simulator::start([done(), call("start", "a"), done(), done(), done()]);
    let agent = session! {
        model = "claude-opus-5-5",
        system = "You build things.",
        tools(self.office.start(background)),
        compact(client, keep = 2),
        with(office: Office = Office::default()),
    };
    let mut chat = agent.start(&sim.client());
    for input in ["One.", "Two.", "Three.", "Four."] {
        chat.ask(input).await.unwrap();
    }
    assert!(chat.compact().await.unwrap());
    assert_eq!(chat.fork_at(3).unwrap().pending().len(), 1);
}

#[tokio::test]
async fn a_result_never_stands_behind_input_that_got_an_empty_reply() {
    let sim = Simulator::start([call("start", "a").id("j"), done(), Answer::empty(), done()]);
    let mut chat = Builder::default().start(&sim.client());
    chat.ask("Start it.").await.unwrap();
    chat.ask("Thanks.").await.unwrap();
    chat.supply("j", "printed").await.unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(kinds(last(&sim).messages().last().unwrap()), ["text"; 3]);
}

#[tokio::test]
async fn a_complaint_reaches_the_model_when_a_reply_becomes_the_answer_late() {
    #[agent(model = "claude-opus-5-5", system = "You count.", tools(self.queue(background)))]
    struct Counter(Semaphore);

    impl Counter {
        /// Queues a job, in its own time.
        #[tool]
        async fn queue(&self) -> Later {
            drop(self.0.acquire().await);
            Later::new()
        }
    }

    for (second, expected) in [(2, Ok(2)), (3, Err(ErrorKind::Parse))] {
        let answer = |n: u8| Answer::text(format!(r#"{{"value": {n}}}"#));
        let sim = Simulator::start([Answer::call("queue", "{}"), answer(1)]);
        sim.on_request(move |_| answer(second));
        let mut chat = Counter(Semaphore::new(0)).start(&sim.client());
        let fork = chat.fork();
        let is_even = |n: &u8| {
            // The first answer is judged while the call still runs.
            fork.agent().0.add_permits(1);
            if n.is_multiple_of(2) { Ok(()) } else { Err("it is odd".to_owned()) }
        };
        let turn = chat.ask("Count.").parse::<u8>().validate(is_even).into_future();
        let ending = tokio::time::timeout(Duration::from_secs(60), turn).await.unwrap();
        assert_eq!(ending.map_err(|error| error.kind()), expected);
        assert!(sim.requests()[2].user_text().contains("it is odd"));
        assert_eq!(sim.requests().len(), 1 + usize::from(second));
    }
}
