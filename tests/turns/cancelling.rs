//! Turns that are cancelled or dropped.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{Call, ErrorKind, FileStore};

use crate::harness::*;

#[tokio::test]
async fn cancelling_amid_calls_gives_each_exactly_one_result() {
    let reply = call("read", "a").and(call("wait", "never")).and(call("write", "c"));
    let sim = Simulator::start([reply, done()]);
    let agent = clerk! {
        model = "claude-fable-5-2",
        tools(self.desk.read, self.desk.wait(serial), self.desk.write),
    };
    let mut chat = agent.start(&sim.client());
    let (handle, desk) = (chat.handle(), chat.agent().desk.clone());
    let cancel = async {
        desk.until("wait never").await;
        handle.cancel();
    };
    let (outcome, ()) = tokio::join!(chat.ask("One.").into_future(), cancel);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);

    chat.ask("Two.").await.unwrap();
    let [a, b, c] = &results(&last(&sim))[..] else { panic!("{:?}", last(&sim)) };
    assert_eq!(a, "record a");
    assert!(b.starts_with("error: ") && b.contains("interrupted"), "{b}");
    assert!(c.starts_with("error: ") && c.contains("not started"), "{c}");
    assert_eq!(last(&sim).messages()[1]["content"], serde_json::json!(sim.requests()[0].reply()));
    assert_eq!(desk.log(), ["read a", "wait never"]);
}

#[tokio::test]
async fn cancelling_a_stream_hands_over_its_text_and_keeps_the_input_and_instructions() {
    let (sim, mut chat) = start([Answer::text("Half").fault(Fault::stall_after(7)), done()]);
    let (handle, mut shown) = (chat.handle(), String::new());
    chat.instruct("Be brief.");
    let seen = watch_with(chat.ask("One."), |event| {
        if let Event::Text(text) = event {
            shown.push_str(text);
            if shown == "Half" {
                handle.cancel();
            }
        }
    });
    let error = seen.await.outcome.unwrap_err();
    assert_eq!((error.kind(), error.partial_text()), (ErrorKind::Cancelled, Some("Half")));

    chat.ask("Two.").await.unwrap();
    assert_eq!(roles(&last(&sim)), "us");
    assert_eq!(texts(&last(&sim).messages()[0]), ["One.", "Two."]);
    assert!(instructs(&last(&sim), "Be brief."));
}

#[tokio::test]
async fn a_cancellation_reaches_one_turn_only() {
    let (sim, mut chat) = start([done(), done()]);
    let handle = chat.handle();
    handle.cancel();
    chat.ask("One.").await.unwrap();

    let turn = chat.ask("Two.");
    handle.cancel();
    assert_eq!((turn.await.unwrap_err().kind(), sim.requests().len()), (ErrorKind::Cancelled, 1));
    chat.proceed().await.unwrap();
    assert_eq!(last(&sim).user_text(), "Two.");
}

#[tokio::test]
async fn a_tool_that_heeds_the_cancellation_can_clean_up_and_report() {
    #[agent(model = "claude-fable-5-2", system = PROMPT, tools(self.work))]
    struct Careful(Desk);

    impl Careful {
        /// Works until it is cancelled.
        #[tool]
        async fn work(&self, call: &Call) -> &'static str {
            self.0.note("working");
            call.cancelled().await;
            "Rolled back."
        }
    }

    let sim = Simulator::start([Answer::call("work", "{}"), done()]);
    let desk = Desk::default();
    let mut chat = Careful(desk.clone()).start(&sim.client());
    let handle = chat.handle();
    tokio::spawn(async move {
        desk.until("working").await;
        handle.cancel();
    });
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::Cancelled);
    chat.proceed().await.unwrap();
    assert_eq!(results(&last(&sim)), ["Rolled back."]);
}

fn two_rounds() -> Simulator {
    Simulator::with(|request| match request.messages().len() {
        1 => Answer::text("Reading.").and(call("read", "a")).and(call("read", "b")),
        3 => call("read", "c"),
        _ => done(),
    })
}

/// Checks that a dropped turn has stopped, and that the session can finish it.
async fn assert_stopped_and_resumable(sim: &Simulator, mut chat: Session<Clerk>) {
    let (log, sent) = (chat.agent().desk.log(), sim.requests().len());
    let answered = chat.transcript().len() / 2;
    tokio::time::sleep(Duration::from_millis(10)).await;
    assert_eq!(chat.agent().desk.log(), log, "a tool started after the drop");
    // A request that was on its way may still arrive.
    assert!(sim.requests().len() <= sent.max(answered + 1), "a request started after the drop");

    if chat.transcript().turns() == 0 {
        assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
    }
    chat.ask("Again.").await.unwrap();
    let mut runs = chat.agent().desk.log();
    runs.sort();
    assert!(runs.windows(2).all(|pair| pair[0] != pair[1]), "a call ran twice: {runs:?}");
    assert_eq!(roles(&last(sim)), "uauauau");
    assert_eq!(last(sim).body().matches("Go.").count(), 1);
}

#[tokio::test]
async fn a_turn_can_be_dropped_at_every_poll() {
    for durable in [false, true] {
        for polls in 1.. {
            let (sim, folder) = (two_rounds(), tempfile::tempdir().unwrap());
            let mut chat = Clerk::default().start(&sim.client());
            if durable {
                chat.persist(&FileStore::new(folder.path()), "s").await.unwrap();
            }
            let (mut turn, mut left) = (chat.ask("Go.").into_future(), polls);
            let finished = poll_fn(|context| {
                left -= 1;
                match turn.as_mut().poll(context) {
                    Poll::Pending if left > 0 => Poll::Pending,
                    poll => Poll::Ready(poll.is_ready()),
                }
            });
            let finished = finished.await;
            drop(turn);
            assert_stopped_and_resumable(&sim, chat).await;
            if finished {
                assert!(polls > 3);
                break;
            }
        }
    }
}

#[tokio::test]
async fn a_stream_can_be_dropped_after_every_event() {
    for events in 1.. {
        let sim = two_rounds();
        let mut chat = Clerk::default().start(&sim.client());
        let (mut stream, mut finished) = (chat.ask("Go.").stream(), false);
        for _ in 0..events {
            finished = matches!(stream.next().await.unwrap().unwrap(), Event::Done(_));
        }
        drop(stream);
        assert_stopped_and_resumable(&sim, chat).await;
        if finished {
            assert!(events > 8);
            break;
        }
    }
}
