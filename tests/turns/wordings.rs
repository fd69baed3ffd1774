//! Failures that only their words tell apart, as the API, gateways and other servers put them.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{Error, ErrorKind, Model};
use serde_json::{Value, json};

use crate::harness::*;

fn failing(status: u16, body: &Value) -> Answer {
    Answer::raw(status, "application/json", body.to_string())
}

fn envelope(kind: &str, message: &str) -> Value {
    json!({"type": "error", "error": {"type": kind, "message": message}})
}

fn invalid(message: &str) -> Value {
    envelope("invalid_request_error", message)
}

fn through_a_gateway(said: &Value) -> Value {
    let message = format!("litellm.BadRequestError: AnthropicException - {said}. Model Group=a");
    json!({"error": {"message": message, "type": null, "code": "400"}})
}

fn full_contexts() -> [(u16, Value); 5] {
    let llama =
        json!({"error": {"code": 400, "type": "exceed_context_size_error", "message": "No."}});
    let vllm = "This model's maximum context length is 8192 tokens. However, you requested 9000.";
    [
        (400, llama),
        (400, json!({"object": "error", "message": vllm, "code": 400})),
        (500, envelope("internal_error", vllm)),
        (400, json!({"error": {"message": "No.", "code": "context_length_exceeded"}})),
        (400, through_a_gateway(&envelope("request_too_large", "Request exceeds the size"))),
    ]
}

#[tokio::test]
async fn input_is_kept_where_the_fault_is_the_accounts() {
    let credit = invalid("Your credit balance is too low to access the Anthropic API.");
    for (body, kind) in [
        (through_a_gateway(&credit), ErrorKind::Billing),
        (credit, ErrorKind::Billing),
        (envelope("budget_exceeded", "Budget has been exceeded!"), ErrorKind::Billing),
        (invalid("This organization has been disabled."), ErrorKind::Auth),
        (invalid("Your workspace must have data retention enabled."), ErrorKind::Config),
    ] {
        let (sim, mut chat) = start([failing(400, &body), done()]);
        let error = chat.ask("Keep this.").await.unwrap_err();
        assert!(error.kind() == kind && error.input().is_none(), "{error:?}");
        chat.proceed().await.unwrap();
        assert_eq!(last(&sim).user_text(), "Keep this.");
    }
}

#[tokio::test]
async fn a_full_context_is_too_large_in_any_words_and_compaction_gets_out() {
    for (status, body) in full_contexts() {
        let sim = Simulator::with(|_| done());
        let mut chat = Clerk::default().start(&sim.client());
        for _ in 0..4 {
            chat.ask(filler(200)).await.unwrap();
        }
        sim.push(failing(status, &body)).push_summary(failing(status, &body));
        let error = chat.ask("More.").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge, "{body}");
        assert!(chat.compact().await.unwrap());
        chat.ask(error.input().unwrap().clone()).await.unwrap();
    }
}

#[tokio::test]
async fn a_compatible_model_compacts_within_the_window_that_it_declares() {
    const LOCAL: Model = Model::compatible("local").context_window(2000);
    let sim = Simulator::with(|_| done());
    sim.compatible("local").context_window(2000);
    let mut chat =
        session! { model = LOCAL, system = PROMPT, compact(client) }.start(&sim.client());
    for _ in 0..30 {
        chat.ask(filler(200)).await.unwrap();
    }
    assert!(chat.usage().compactions() >= 3);
    assert_eq!(last(&sim).json()["max_tokens"], 500);
}

#[tokio::test]
async fn the_stale_block_is_named_whatever_a_gateway_puts_around_it() {
    let said = "messages.3.content.0: Invalid `signature` in `thinking` block. The block is bound \
                to a different conversation.";
    let bodies = [invalid(&format!("proxy.Error: {said}")), through_a_gateway(&invalid(said))];
    for body in bodies {
        let sim = Simulator::start([failing(400, &body)]);
        let agent = session! { model = "claude-fable-5-2", system = PROMPT, on_mismatch = error };
        let error: Error = agent.start(&sim.client()).ask("Go.").await.unwrap_err();
        assert_eq!(error.block(), Some("messages.3.content.0"), "{error:?}");
    }
}

#[tokio::test]
async fn a_compatible_models_summary_may_be_cut_only_where_the_session_is_stuck() {
    const LOCAL: Model = Model::compatible("local");
    let sim = Simulator::with(|_| done());
    sim.compatible("local").on_summary(|_| Answer::text("The gi").stop("max_tokens"));
    let mut chat =
        session! { model = LOCAL, system = PROMPT, max_tokens = 60 }.start(&sim.client());
    chat.ask("One.").await.unwrap();
    assert_eq!(chat.compact().await.unwrap_err().kind(), ErrorKind::Compaction);
    assert!(last(&sim).user_text().ends_with("Use at most 30 words."));

    let [(status, full), ..] = full_contexts();
    sim.push(failing(status, &full));
    assert_eq!(chat.ask("Two.").await.unwrap_err().kind(), ErrorKind::TooLarge);
    assert!(chat.compact().await.unwrap());
}

#[tokio::test]
async fn a_compatible_model_compacts_when_it_meets_a_window_that_it_does_not_declare() {
    const LOCAL: Model = Model::compatible("local");
    let sim = Simulator::with(|_| done());
    sim.compatible("local").context_window(2000).lenient();
    let mut chat =
        session! { model = LOCAL, system = PROMPT, compact(client) }.start(&sim.client());
    for _ in 0..30 {
        chat.ask(filler(200)).await.unwrap();
    }
    assert!(chat.usage().compactions() >= 3);
}

#[tokio::test]
async fn of_a_gateways_status_and_the_error_inside_it_the_more_exact_one_counts() {
    let coded = |code| json!({"error": {"type": "invalid_request_error", "code": code}});
    for (status, said, kind) in [
        (401, coded("invalid_api_key"), ErrorKind::Auth),
        (429, coded("rate_limit_exceeded"), ErrorKind::RateLimit),
        (400, coded("context_length_exceeded"), ErrorKind::TooLarge),
        (400, envelope("overloaded_error", "Overloaded"), ErrorKind::Server),
        (502, invalid("No."), ErrorKind::Rejected),
    ] {
        let sim = Simulator::start([failing(status, &through_a_gateway(&said))]);
        let client = sim.client_builder().max_retries(0).build().unwrap();
        let error = Clerk::default().start(&client).ask("Go.").await.unwrap_err();
        assert_eq!(error.kind(), kind, "{said}");
    }
}
