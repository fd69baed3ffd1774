//! Breaking into a turn that is running.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use indelible::{ErrorKind, Hooks, Reply, Review, ServerTool, Status};

use crate::harness::{
    Desk, Seen, assert_grows, call, clerk, done, kinds, last, pick, results, roles, texts,
    watch_with,
};
use crate::office::obliging;
use crate::site::sites;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.desk.read, self.desk.wait, self.desk.write(serial), server(ServerTool::WEB_SEARCH)),
    threads,
)]
#[derive(Clone, Default)]
struct Talker {
    desk: Desk,
}

/// A reply whose stream stalls inside its last block, once that says "Once".
async fn stalling(ahead: Answer) -> Answer {
    let reply = ahead.and(Answer::text("Once"));
    let sim = Simulator::start([reply.clone()]);
    let _ = Talker::default().start(&sim.client()).ask("Hello.").max_rounds(1).await;
    // The last three events end the block and the message.
    reply.fault(Fault::stall_after(sim.requests()[0].events() - 3))
}

async fn interrupted<A: Agent>(chat: &mut Session<A>, input: &str) -> Seen {
    let (handle, mut shown) = (chat.handle(), String::new());
    watch_with(chat.ask("Tell a story."), |event| {
        if let Event::Text(text) = event {
            shown.push_str(text);
            if shown == "Once" {
                handle.interrupt(input);
            }
        }
    })
    .await
}

#[tokio::test]
async fn the_text_that_was_shown_stays_and_the_turn_goes_on() {
    for site in sites::<Talker>(obliging) {
        site.sim.push(stalling(Answer::empty()).await);
        let mut chat = site.open().await;
        let seen = interrupted(&mut chat, "Shorter.").await;
        assert_eq!((&*seen.screen(), seen.outcome.unwrap().text()), ("OnceDone.", "Done."));
        let messages = last(&site.sim).messages();
        assert_eq!(kinds(&messages[1]), ["thinking", "text"]);
        assert_eq!([texts(&messages[1]), texts(&messages[2])], [["Once"], ["Shorter."]]);
        assert_eq!((chat.usage().requests(), chat.transcript().turns()), (2, 1));
        site.next(chat).await.ask("Thanks.").await.unwrap();
        assert_grows(&site.sim.requests());
    }
}

#[tokio::test]
async fn without_input_the_turn_ends_as_cancelled_and_keeps_the_text() {
    for site in sites::<Talker>(obliging) {
        site.sim.push(stalling(Answer::empty()).await);
        let mut chat = site.open().await;
        let seen = interrupted(&mut chat, "").await;
        assert_eq!(
            (&*seen.screen(), seen.outcome.unwrap_err().kind()),
            ("Once", ErrorKind::Cancelled)
        );
        let mut chat = site.next(chat).await;
        assert_eq!((chat.status(), chat.last_reply().is_none()), (Status::Stopped, true));
        chat.ask("Something else.").await.unwrap();
        assert_eq!(texts(&last(&site.sim).messages()[1]), ["Once"]);
    }
}

#[tokio::test]
async fn calls_in_the_broken_reply_are_left_out() {
    let sim = obliging();
    sim.push(
        stalling(Answer::thinking("First.").and(call("read", "a")).and(Answer::thinking("Next.")))
            .await,
    );
    let mut chat = Talker::default().start(&sim.client());
    interrupted(&mut chat, "Stop.").await.outcome.unwrap();
    assert_eq!(kinds(&last(&sim).messages()[1]), ["thinking", "text"]);
    assert_eq!(chat.agent().desk.log(), [""; 0]);
}

#[tokio::test]
async fn a_search_that_has_finished_behind_the_text_stays() {
    let search = Answer::server_call("web_search", r#"{"query": "q"}"#);
    let reply = Answer::text("Looking.").and(search);
    let reply = reply.and(Answer::server_result("web_search_tool_result", "[]"));
    let sim = Simulator::start([reply.clone()]);
    let _ = Talker::default().start(&sim.client()).ask("Hello.").max_rounds(1).await;

    // It stalls behind the result's block, and then inside it.
    for missing in [2, 3] {
        let stall = Fault::stall_after(sim.requests()[0].events() - missing);
        let sim = Simulator::start([reply.clone().fault(stall), done()]);
        let mut chat = Talker::default().start(&sim.client());
        let handle = chat.handle();
        let seen = watch_with(chat.ask("Search."), |event| match (event, missing) {
            (Event::ServerToolFinished { .. }, 2) | (Event::ServerToolStarted { .. }, 3) => {
                handle.interrupt("Enough.");
            }
            _ => {}
        });
        let seen = seen.await;
        let shown = pick!(seen, Event::ServerToolFinished { result, .. } => result.is_some());
        let is_kept = last(&sim).body().contains("web_search_tool_result");
        assert!(shown == [is_kept] && (is_kept || missing == 3), "{shown:?} {is_kept}");
        seen.outcome.unwrap();
    }
}

#[tokio::test]
async fn running_calls_stop_and_finished_ones_keep_their_results() {
    let sim = obliging();
    let mut chat = Talker::default().start(&sim.client());
    let handle = chat.handle();
    let seen = watch_with(chat.ask("Call read:a wait:never write:b"), |event| {
        if matches!(event, Event::ToolFinished { id, .. } if id == "read_a") {
            handle.interrupt("Call read:c");
        }
    });
    seen.await.outcome.unwrap();
    let results = results(&sim.requests()[1]);
    assert_eq!(results[0], "record a");
    assert!(results[1].contains("outcome is unknown"), "{results:?}");
    assert_eq!(results[2], "error: The call was not started, because the user interrupted.");
    // Later calls of the same turn are not cancelled.
    assert_eq!(chat.agent().desk.log(), ["read a", "wait never", "read c"]);
}

#[tokio::test]
async fn a_request_without_text_and_a_wait_for_a_retry_are_given_up() {
    let sim = Simulator::start([Fault::status(429).header("retry-after", "30").into(), done()]);
    let mut chat = Talker::default().start(&sim.client());
    let handle = chat.handle();
    let seen = watch_with(chat.ask("One."), |event| {
        if let Event::Retrying { .. } = event {
            handle.interrupt("Two.");
        }
    });
    seen.await.outcome.unwrap();
    assert_eq!(
        (&*roles(&last(&sim)), texts(&last(&sim).messages()[0])),
        ("u", vec!["One.", "Two."])
    );
}

#[tokio::test]
async fn the_kept_text_is_reviewed_first() {
    struct Censor;
    impl Hooks for Censor {
        async fn review(&self, reply: &Reply) -> Review {
            let is_half = reply.text() == "Once" && !reply.is_final();
            if is_half { Review::Reject("no stories".into()) } else { Review::Accept }
        }
    }

    let sim = obliging();
    sim.push(stalling(Answer::empty()).await);
    let agent = session! {
        model = "claude-opus-5-5", system = "You help.", hooks(self.censor), with(censor: Censor = Censor),
    };
    let mut chat = agent.start(&sim.client());
    let seen = interrupted(&mut chat, "Shorter.").await;
    assert_eq!((&*seen.screen(), seen.outcome.unwrap_err().kind()), ("", ErrorKind::Blocked));
    chat.proceed().await.unwrap();
    assert_eq!(texts(&last(&sim).messages()[0]), ["Shorter."]);
}

#[tokio::test]
async fn between_turns_it_steers_or_cancels() {
    let sim = obliging();
    let mut chat =
        clerk! { model = "claude-opus-5-5", tools(self.desk.write(approve)) }.start(&sim.client());
    chat.handle().interrupt("Call write:a");
    chat.proceed().await.unwrap_err();
    chat.handle().interrupt(" ");
    assert_eq!((chat.status(), chat.pending()), (Status::Stopped, vec![]));
}

#[tokio::test]
async fn a_subagent_that_an_earlier_call_has_kept_is_left_alone() {
    #[agent(model = "claude-opus-5-5", system = "You hire.", tools(self.hire, self.desk.wait))]
    #[derive(Default)]
    struct Boss {
        desk: Desk,
        hired: std::sync::Mutex<Option<Session<Talker>>>,
    }
    impl Boss {
        /// Hires somebody.
        #[tool]
        fn hire(&self, call: &indelible::Call) {
            *self.hired.lock().unwrap() = Some(call.start(Talker::default()));
        }
    }

    let sim = Simulator::start([Answer::call("hire", "{}"), call("wait", "never"), done(), done()]);
    let mut chat = Boss::default().start(&sim.client());
    let handle = chat.handle();
    let seen = watch_with(chat.ask("Hello."), |event| {
        if matches!(event, Event::ToolStarted { name, .. } if name == "wait") {
            handle.interrupt("Stop.");
        }
    });
    seen.await.outcome.unwrap();
    let mut hired = chat.agent().hired.lock().unwrap().take().unwrap();
    hired.ask("Hello.").await.unwrap();
}
