//! A summary that fails loses nothing and does not loop.

use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault};

use crate::compaction::{SUMMARY, obliging, summaries};
use crate::harness::*;

fn failures() -> [Answer; 6] {
    [
        Answer::empty(),
        Answer::text(""),
        Answer::text("Half a sum").stop("max_tokens"),
        Answer::refusal(),
        call("read", "never"),
        Fault::status(529).code("compaction_unavailable").into(),
    ]
}

async fn assert_a_failure_by_hand_changes_nothing<A: Agent>(agent: fn() -> A) {
    for failure in failures() {
        let (sim, case) = (obliging(), format!("{failure:?}"));
        sim.on_summary(move |_| failure.clone());
        let mut chat = agent().start(&sim.client());
        chat.ask("One.").await.unwrap();
        let before = transcript(&chat);

        assert_eq!(chat.compact().await.unwrap_err().kind(), ErrorKind::Compaction, "{case}");
        assert_eq!(transcript(&chat), before);
        let attempts = summaries(&sim).len();
        chat.ask("Two.").await.unwrap();
        assert!(last(&sim).extends(&sim.requests()[0]));
        assert_eq!(summaries(&sim).len(), attempts, "{case}");
    }
}

async fn assert_the_turn_goes_on<A: Agent>(agent: fn() -> A) {
    for failure in failures() {
        let (sim, case) = (obliging(), format!("{failure:?}"));
        sim.on_summary(move |_| failure.clone());
        let mut chat = agent().start(&sim.client());
        chat.ask(filler(2000)).await.unwrap();

        let seen = watch(chat.ask("Read a")).await;
        assert_eq!(pick!(seen, Event::CompactionFailed { .. } => ()).len(), 1, "{case}");
        assert_eq!(pick!(seen, Event::ToolStarted { .. } => ()).len(), 1, "{case}");
        assert_eq!(seen.outcome.unwrap().text(), "Done.");
        assert!(last(&sim).extends(&sim.requests()[0]));

        sim.on_summary(|_| Answer::text(SUMMARY));
        chat.ask(filler(600)).await.unwrap();
        assert_eq!(chat.usage().compactions(), 1, "it is tried again once the context has grown");
    }
}

fn client_form() -> impl Agent {
    clerk! { model = "claude-fable-5-2", tools(self.desk.read), compact(client, at = 2000) }
}

fn signed_form() -> impl Agent {
    clerk! { model = "claude-fable-5-2", tools(self.desk.read), compact(signed, at = 2000) }
}

#[tokio::test]
async fn a_failure_by_hand_is_an_error_that_changes_nothing() {
    assert_a_failure_by_hand_changes_nothing(client_form).await;
    assert_a_failure_by_hand_changes_nothing(signed_form).await;
}

#[tokio::test]
async fn an_automatic_failure_is_an_event_and_the_turn_goes_on() {
    assert_the_turn_goes_on(client_form).await;
    assert_the_turn_goes_on(signed_form).await;
}

#[tokio::test]
async fn a_null_or_empty_block_from_the_server_discards_no_history() {
    for failure in [Answer::empty(), Answer::text(""), Answer::refusal()] {
        let sim = obliging();
        sim.on_summary(move |_| failure.clone());
        let agent = session! { model = "claude-fable-5-2", system = PROMPT, compact(threshold, at = 50_000) };
        let mut chat = agent.start(&sim.client());
        chat.ask("One.").await.unwrap();
        let seen = watch(chat.ask(filler(51_000))).await;

        assert_eq!(pick!(seen, Event::CompactionFailed { .. } => ()).len(), 1);
        assert_eq!(seen.outcome.unwrap().text(), "Done.");
        chat.ask("Three.").await.unwrap();
        assert_eq!((chat.usage().compactions(), chat.transcript().len()), (0, 6));
        assert!(last(&sim).extends(&sim.requests()[0]));
    }
}

#[tokio::test]
async fn a_model_that_calls_a_tool_in_place_of_a_summary_is_asked_again_without_tools() {
    let sim = obliging();
    sim.push_summary(call("read", "never"));
    let mut chat = Clerk::default().start(&sim.client());
    chat.ask("One.").await.unwrap();

    assert!(chat.compact().await.unwrap());
    assert_eq!(last(&sim).json()["tool_choice"]["type"], "none");
    assert_eq!(chat.agent().desk.log(), [""; 0]);
}

#[tokio::test]
async fn a_summary_that_is_overloaded_once_is_retried() {
    let sim = obliging();
    sim.push_summary(Fault::status(529).code("compaction_unavailable"));
    let mut chat = signed_form().start(&sim.client());
    chat.ask("One.").await.unwrap();
    assert!(chat.compact().await.unwrap());
    assert_eq!(summaries(&sim).len(), 2);
}
