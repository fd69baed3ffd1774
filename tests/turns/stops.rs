//! What follows each stop reason.

use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use serde_json::json;

use crate::harness::*;

fn search() -> Answer {
    Answer::server_call("web_search", r#"{"query":"rust"}"#)
}

#[tokio::test]
async fn the_end_of_a_turn_and_a_stop_sequence_are_finished_answers() {
    for reason in ["end_turn", "stop_sequence"] {
        let (sim, mut chat) = start([done().stop(reason)]);
        assert_eq!(chat.ask("Go.").await.unwrap().text(), "Done.");
        assert_eq!((chat.transcript().turns(), sim.requests().len()), (1, 1));
    }
}

#[tokio::test]
async fn no_call_runs_from_a_reply_that_is_cut_refused_or_not_understood() {
    let reasons = [
        "max_tokens",
        "model_context_window_exceeded",
        "refusal",
        "server_timeout",
        "future_reason",
    ];
    for reason in reasons {
        let (_sim, mut chat) = start([call("read", "a").and(done()).stop(reason), done()]);
        chat.ask("One.").await.expect_err(reason);

        chat.ask("Two.").await.unwrap();
        assert_eq!(chat.agent().desk.log(), [""; 0], "{reason}");
    }
}

#[tokio::test]
async fn text_cut_by_the_token_limit_is_kept_and_can_be_continued() {
    let (sim, mut chat) = start([Answer::text("Once upon").stop("max_tokens"), done()]);
    let error = chat.ask("A story.").await.unwrap_err();
    assert_eq!((error.kind(), error.partial_text()), (ErrorKind::TokenLimit, Some("Once upon")));
    assert_eq!(error.request_id(), Some(last(&sim).id()));

    chat.proceed().await.unwrap();
    assert_eq!(roles(&last(&sim)), "uau");
    assert_eq!(texts(&last(&sim).messages()[1]), ["Once upon"]);
}

#[tokio::test]
async fn a_call_cut_by_the_token_limit_does_not_run_and_the_model_is_told_why() {
    let cut = call("read", "a").and(Answer::cut_call("read", r#"{"name":"hel"#));
    let (sim, mut chat) = start([cut, done()]);
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::TokenLimit);

    chat.proceed().await.unwrap();
    assert_eq!(chat.agent().desk.log(), [""; 0]);
    assert!(!last(&sim).body().contains("tool_use"));
    assert!(instructs(&last(&sim), "output limit"));
}

#[tokio::test]
async fn thinking_cut_before_its_signature_never_goes_back() {
    for before in [Answer::empty(), Answer::thinking("Whole."), Answer::text("So far.")] {
        let (sim, mut chat) = start([before.and(Answer::cut_thinking("Hm")), done()]);
        assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::TokenLimit);
        chat.proceed().await.unwrap();
        assert!(!last(&sim).body().contains(r#""signature":"""#));
    }
}

#[tokio::test]
async fn a_full_context_window_keeps_the_text_and_is_too_large() {
    let (_sim, mut chat) =
        start([Answer::text("So").stop("model_context_window_exceeded"), done()]);
    let error = chat.ask("Go.").await.unwrap_err();
    assert_eq!((error.kind(), error.partial_text()), (ErrorKind::TooLarge, Some("So")));

    assert!(chat.compact().await.unwrap());
    assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
}

#[tokio::test]
async fn a_paused_turn_goes_back_as_it_is_and_is_not_the_answer() {
    let (sim, mut chat) = start([Answer::text("Searching. ").and(search()), done()]);
    let reply = chat.ask("Go.").await.unwrap();

    assert!(reply.text().ends_with("Done."));
    assert_eq!(roles(&last(&sim)), "ua");
    assert_eq!(last(&sim).messages()[1]["content"], json!(sim.requests()[0].reply()));
    assert_eq!(chat.transcript().turns(), 1);
}

#[tokio::test]
async fn pauses_count_as_rounds_and_an_open_server_call_ends_before_new_input() {
    let sim = Simulator::start([search(), search(), done(), Answer::text("Second.")]);
    let agent = session! { model = "claude-fable-5-2", system = PROMPT, max_rounds = 2 };
    let mut chat = agent.start(&sim.client());
    assert_eq!(chat.ask("One.").await.unwrap_err().kind(), ErrorKind::RoundLimit);

    chat.instruct("Be brief.");
    assert_eq!(chat.ask("Two.").await.unwrap().text(), "Second.");
    assert_eq!(roles(&sim.requests()[2]), "uaa");
    assert_eq!(roles(&last(&sim)), "uaaaus");
}

#[tokio::test]
async fn results_go_alone_while_a_server_call_is_open() {
    let (sim, mut chat) = start([search().and(call("read", "a")), done(), done()]);
    let handle = chat.handle();
    let seen = watch_with(chat.ask("One."), |event| {
        if matches!(event, Event::ToolStarted { .. }) {
            handle.steer("And b.");
        }
    });
    seen.await.outcome.unwrap();

    assert_eq!(kinds(&sim.requests()[1].messages()[2]), ["tool_result"]);
    assert_eq!(last(&sim).user_text(), "And b.");
}

#[tokio::test]
async fn a_refusal_behind_a_whole_call_runs_nothing_and_is_not_retried() {
    let refused = Answer::text("Sure.").and(call("read", "a")).and(Answer::refusal());
    let (sim, mut chat) = start([refused, done()]);
    let seen = watch(chat.ask("Bad.")).await;
    assert_eq!(seen.screen(), "");

    let error = seen.outcome.unwrap_err();
    assert_eq!((error.kind(), error.partial_text()), (ErrorKind::Refusal, None));
    assert_eq!(error.input().unwrap().text(), "Bad.");
    assert_eq!((sim.requests().len(), chat.agent().desk.log().len()), (1, 0));

    chat.ask("Good.").await.unwrap();
    assert_eq!(roles(&last(&sim)), "u");
    assert_eq!(texts(&last(&sim).messages()[0]), ["Good."]);
}

#[tokio::test]
async fn output_that_failed_its_schema_is_discarded_and_asked_for_again() {
    let failed = || Answer::text("{").and(call("read", "a")).stop("schema_enforcement_failed");
    let (sim, mut chat) = start([failed(), done(), failed(), failed(), failed(), done()]);
    assert_eq!(watch(chat.ask("One.")).await.screen(), "Done.");
    assert_eq!(sim.requests()[1].body(), sim.requests()[0].body());

    assert_eq!(chat.ask("Two.").await.unwrap_err().kind(), ErrorKind::Parse);
    chat.proceed().await.unwrap();
    assert_eq!((chat.transcript().len(), chat.agent().desk.log().len()), (4, 0));
}

#[tokio::test]
async fn an_unknown_stop_reason_ends_the_turn_and_keeps_the_input() {
    for reason in ["server_timeout", "future_reason"] {
        let (sim, mut chat) = start([Answer::text("Half").stop(reason), done()]);
        let error = chat.ask("Go.").await.unwrap_err();
        assert_eq!((error.kind(), error.partial_text()), (ErrorKind::UnexpectedStop, Some("Half")));
        assert!(error.message().contains(reason));

        chat.proceed().await.unwrap();
        assert_eq!(last(&sim).body(), sim.requests()[0].body());
    }
}

#[tokio::test]
async fn the_round_limit_stops_a_loop_that_proceed_takes_up() {
    let sim = Simulator::start([call("read", "a"), call("read", "b"), done()]);
    let agent = clerk! { model = "claude-fable-5-2", tools(self.desk.read), max_rounds = 2 };
    let mut chat = agent.start(&sim.client());
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::RoundLimit);
    assert_eq!(sim.requests().len(), 2);

    assert_eq!(chat.proceed().await.unwrap().text(), "Done.");
    assert_eq!(chat.agent().desk.log(), ["read a", "read b"]);
    assert_eq!(results(&last(&sim)), ["record b"]);
}
