//! Refusals, and the other models that the server or the client then tries.

use std::time::Duration;

use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};
use serde_json::json;

use crate::harness::*;
use crate::has_beta;

const FABLE: &str = "claude-fable-5-2";
const FIRST: &str = "claude-opus-5";
const SECOND: &str = "claude-opus-4-8";

#[agent(
    model = "claude-fable-5-2",
    system = PROMPT,
    tools(self.desk.read),
    fallback("claude-opus-5", "claude-opus-4-8"),
)]
#[derive(Default)]
pub struct Backed {
    desk: Desk,
}

pub fn client_side(sim: &Simulator) -> Client {
    sim.client_builder().client_side_fallback().build().unwrap()
}

fn models(sim: &Simulator) -> Vec<String> {
    sim.requests().iter().map(|request| request.model().to_owned()).collect()
}

fn has_credit(request: &Request) -> bool {
    request.json().get("fallback_credit_token").is_some()
}

fn fallbacks(seen: &Seen) -> Vec<(&str, &str, Option<&str>)> {
    pick!(seen, Event::Fallback { from, to, credit, .. } => (&**from, &**to, credit.as_deref()))
}

#[tokio::test]
async fn a_refusal_has_whichever_details_the_api_gave() {
    let detailed = Answer::refusal().category("bio").explanation("No.").recommended_model(FIRST);
    let (_sim, mut chat) = start([detailed, Answer::refusal()]);
    let seen = watch(chat.ask("One.")).await;
    let error = seen.outcome.as_ref().unwrap_err();
    let why = error.refusal().unwrap();
    assert_eq!((why.category(), why.explanation()), (Some("bio"), Some("No.")));
    assert_eq!(why.recommended_model(), Some(FIRST));
    assert_eq!(
        pick!(seen, Event::Refused { model, refusal, .. } => (&**model, refusal)),
        [(FABLE, why)]
    );

    let error = chat.ask("Two.").await.unwrap_err();
    assert_eq!(error.refusal(), Some(&indelible::Refusal::default()));
    assert_eq!((chat.usage().refusals(), chat.usage().fallbacks()), (2, 0));
}

#[tokio::test]
async fn a_refused_result_is_got_past_by_retracting_it() {
    let (sim, mut chat) = start([call("read", "a"), Answer::refusal(), done()]);
    assert_eq!(chat.ask("One.").await.unwrap_err().kind(), ErrorKind::Refusal);
    chat.retract();
    chat.ask("Leave it.").await.unwrap();
    assert!(!last(&sim).body().contains("record a"));
}

#[tokio::test]
async fn the_server_falls_back_by_default_and_the_reply_says_who_answered() {
    let sim = Simulator::start([Answer::refusal().category("cyber"), done()]);
    let agent = session! { model = "claude-fable-5-2", system = PROMPT, fallback = default };
    let seen = watch(agent.start(&sim.client()).ask("Go.")).await;

    assert_eq!(last(&sim).json()["fallbacks"], "default");
    assert!(has_beta(&last(&sim), "server-side-fallback-2026-07-01"));
    let reply = seen.outcome.as_ref().unwrap();
    assert_ne!(reply.model(), FABLE);
    assert_eq!(fallbacks(&seen), [(FABLE, reply.model(), None)]);
    assert_eq!(pick!(seen, Event::Refused { refusal, .. } => refusal.category()), [Some("cyber")]);
    assert_eq!((reply.usage().refusals(), reply.usage().fallbacks()), (1, 1));
}

#[tokio::test]
async fn ahead_of_a_handover_only_text_and_finished_server_calls_go_back() {
    let declined = Answer::thinking("Hm.")
        .and(Answer::text("Sure. "))
        .and(Answer::server_call("web_search", "{}"))
        .and(Answer::server_result("web_search_tool_result", "[]"))
        .and(Answer::server_call("web_search", "{}"))
        .and(call("read", "declined"))
        .and(Answer::refusal());
    let sim = Simulator::start([declined, call("read", "accepted"), done()]);
    let mut chat = Backed::default().start(&sim.client());
    chat.ask("Go.").await.unwrap();

    assert_eq!(last(&sim).json()["fallbacks"], json!([{"model": FIRST}, {"model": SECOND}]));
    let echo =
        ["text", "server_tool_use", "web_search_tool_result", "fallback", "thinking", "tool_use"];
    assert_eq!(kinds(&last(&sim).messages()[1]), echo);
    assert_eq!(chat.agent().desk.log(), ["read accepted"]);
}

#[tokio::test]
async fn sticky_routing_is_reported_with_the_thinking_that_it_costs() {
    let sim = Simulator::start([done(), done().sticky(), done()]);
    let mut chat = Backed::default().start(&sim.client());
    chat.ask("One.").await.unwrap();
    let seen = watch(chat.ask("Two.")).await;

    assert_eq!(fallbacks(&seen), [(FABLE, FIRST, None)]);
    let dropped = pick!(seen, Event::ThinkingDropped { reason, .. } => &**reason);
    assert_eq!(dropped, ["model_binding_mismatch"]);
    assert_eq!(seen.outcome.unwrap().model(), FIRST);
    assert_eq!(chat.ask("Three.").await.unwrap().model(), FABLE);
    assert_eq!((chat.usage().refusals(), chat.usage().fallbacks()), (0, 1));
    assert_grows(&sim.requests());
}

#[tokio::test]
async fn when_every_model_declines_the_last_refusal_stands() {
    for on_client in [false, true] {
        let sim = Simulator::start(["a", "b", "c"].map(|it| Answer::refusal().category(it)));
        let client = if on_client { client_side(&sim) } else { sim.client() };
        let mut chat = Backed::default().start(&client);
        let error = chat.ask("Bad.").await.unwrap_err();

        assert_eq!(error.refusal().unwrap().category(), Some("c"));
        assert_eq!(error.input().unwrap().text(), "Bad.");
        assert_eq!((chat.usage().refusals(), chat.usage().fallbacks()), (3, 0));
        sim.push(done());
        assert_eq!(chat.ask("Good.").await.unwrap().model(), FABLE);
    }
}

#[tokio::test]
async fn the_client_redeems_the_credit_stays_on_that_model_and_sends_the_whole_history() {
    let sim = Simulator::start([done(), Answer::refusal().credit(false), done(), done()]);
    let mut chat = Backed::default().start(&client_side(&sim));
    chat.ask(filler(1000)).await.unwrap();
    let seen = watch(chat.ask("Two.")).await;

    assert_eq!(fallbacks(&seen), [(FABLE, FIRST, Some("redeemed"))]);
    assert_eq!(
        pick!(seen, Event::CacheMiss { reason, tokens, .. } => (&**reason, *tokens > 1000)),
        [("model_changed", true)]
    );
    assert_eq!(last(&sim).stats().cache_write(), 0);
    assert_eq!(chat.ask("Three.").await.unwrap().model(), FIRST);

    assert_eq!(models(&sim), [FABLE, FABLE, FIRST, FIRST]);
    assert!(sim.requests().iter().all(|request| request.json().get("fallbacks").is_none()));
    assert!(!has_credit(&last(&sim)));
    assert_eq!(chat.usage().thinking_dropped(), 1);
    assert_grows(&sim.requests());
}

fn continuable() -> Answer {
    Answer::text("Begun. ").and(call("read", "never")).and(Answer::refusal().credit(true))
}

#[tokio::test]
async fn with_a_prefill_claim_the_other_model_continues_the_refused_text() {
    let sim = Simulator::start([continuable(), Answer::text(" Ended."), done()]);
    let mut chat = Backed::default().start(&client_side(&sim));
    let seen = watch(chat.ask("One.")).await;

    assert_eq!(texts(&last(&sim).messages()[1]), ["Begun."]);
    assert_eq!(seen.screen(), "Begun. Ended.");
    assert_eq!(seen.outcome.unwrap().text(), "Begun. Ended.");
    chat.ask("Two.").await.unwrap();
    assert_eq!(chat.agent().desk.log(), [""; 0]);
}

#[tokio::test]
async fn a_rejected_credit_steps_down_from_continuing_to_repeating_to_no_token() {
    let rejected = |why| Fault::status(400).error("invalid_request_error", why).into();
    let sim = Simulator::start([
        continuable(),
        rejected("redemption temporarily unavailable"),
        rejected("No."),
        rejected("No."),
        done(),
    ]);
    let seen = watch(Backed::default().start(&client_side(&sim)).ask("Go.")).await;

    let steps: Vec<_> = sim.requests()[1..].iter().map(|it| (roles(it), has_credit(it))).collect();
    let expected = [("ua", true), ("ua", true), ("u", true), ("u", false)];
    assert_eq!(steps, expected.map(|(roles, credit)| (roles.to_owned(), credit)));
    assert_eq!(seen.screen(), "Done.");
    assert_eq!(seen.outcome.unwrap().model(), FIRST);
}

#[tokio::test]
async fn an_expired_credit_still_ends_in_an_answer() {
    let sim = Simulator::start([Answer::refusal().credit(false), done()]);
    let mut chat = Backed::default().start(&client_side(sim.expect_rejections(1)));
    let seen = watch_with(chat.ask("Go."), |_| _ = sim.advance(Duration::from_secs(600))).await;
    assert_eq!(fallbacks(&seen), [(FABLE, FIRST, None)]);
}

#[tokio::test]
async fn the_client_skips_a_model_that_fails() {
    let sim = Simulator::with(|request| match request.model() {
        FABLE => Answer::refusal().credit(false),
        FIRST => Fault::status(529).into(),
        _ => done(),
    });
    let reply = Backed::default().start(&client_side(&sim)).ask("Go.").await.unwrap();
    assert_eq!(reply.model(), SECOND);
}

#[tokio::test]
async fn a_fallback_that_cannot_be_asked_ends_the_turn_with_that_cause() {
    let causes = [
        (529, ErrorKind::Server, true),
        (429, ErrorKind::RateLimit, true),
        (401, ErrorKind::Auth, false),
        (404, ErrorKind::NotFound, false),
    ];
    for (status, kind, retryable) in causes {
        // The model behind it declines, but the first one might yet accept.
        let sim = Simulator::with(move |request| match request.model() {
            FIRST => Fault::status(status).header("retry-after", "0").into(),
            _ => Answer::refusal().category("cyber"),
        });
        let mut chat = Backed::default().start(&client_side(&sim));
        let error = chat.ask("Go.").await.unwrap_err();
        assert_eq!((error.kind(), error.is_retryable()), (kind, retryable));
        assert_eq!(
            (error.status(), error.refusal().unwrap().category()),
            (Some(status), Some("cyber"))
        );
        assert!(error.message().contains(&format!("the fallback `{FIRST}` failed")), "{error}");

        sim.push(Answer::refusal()).push(done());
        assert_eq!(chat.proceed().await.unwrap().model(), FIRST);
        assert_eq!(last(&sim).user_text(), "Go.");
    }
}

#[tokio::test]
async fn where_every_fallback_rejects_the_request_the_refusal_stands_and_says_so() {
    let sim = Simulator::with(|request| match request.model() {
        FABLE => Answer::refusal(),
        _ => Fault::status(400).error("invalid_request_error", "Not here.").into(),
    });
    let error = Backed::default().start(&client_side(&sim)).ask("Go.").await.unwrap_err();
    assert_eq!((error.kind(), error.input().unwrap().text()), (ErrorKind::Refusal, "Go.".into()));
    assert!(error.message().ends_with("failed: Not here."), "{error}");
}

#[tokio::test]
async fn by_default_the_client_picks_a_model_that_can_read_the_history() {
    let sim = Simulator::start([done(), Answer::refusal().credit(false), done(), done()]);
    let agent = session! {
        model = "claude-fable-5-2", system = PROMPT, effort(high, allow(low)), fallback = default
    };
    let mut chat = agent.start(&client_side(&sim));
    chat.set_effort(chat.efforts().low);
    for input in ["One.", "Two.", "Three."] {
        chat.ask(input).await.unwrap();
    }
    assert_eq!((last(&sim).model(), last(&sim).effort()), ("claude-fable-5-1", Some("low")));
}

#[tokio::test]
async fn named_fallbacks_go_to_the_server_under_the_ids_that_the_client_has_for_them() {
    let sim = Simulator::start([done()]);
    sim.alias("team/fable", "claude-fable-5-1").alias("team/opus", "claude-opus-5");
    let builder = sim.client_builder().model_id("claude-fable-5-1", "team/fable");
    let client = builder.model_id("claude-opus-5", "team/opus").build().unwrap();
    let agent = session! { model = "claude-fable-5-1", system = PROMPT, fallback("claude-opus-5") };
    agent.start(&client).ask("One.").await.unwrap();
    assert_eq!(last(&sim).json()["fallbacks"], json!([{"model": "team/opus"}]));
}

#[tokio::test]
async fn a_credit_is_not_sent_to_a_model_that_is_known_not_to_take_it() {
    let refusal = || Answer::refusal().credit(false);
    let sim = Simulator::start([refusal(), done(), refusal(), done()]);
    let (client, folder) = (client_side(&sim), tempfile::tempdir().unwrap());
    let store = indelible::FileStore::new(folder.path());
    let before = session! { model = "claude-fable-5-2", system = PROMPT, fallback = default };
    before.open(&client, &store, "a").await.unwrap().ask("One.").await.unwrap();
    let after = session! { model = "claude-opus-5-6", system = PROMPT, fallback = default };
    after.open(&client, &store, "a").await.unwrap().ask("Two.").await.unwrap();
    assert_eq!(models(&sim), [FABLE, "claude-fable-5-1", "claude-fable-5-1", "claude-opus-5-5"]);
    assert_eq!(Vec::from_iter(sim.requests().iter().map(has_credit)), [false, true, false, false]);
}
