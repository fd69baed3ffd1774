//! Usage and cost, against figures worked out from the published price list.

use indelible::Usage;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Simulator};
use serde_json::{Value, json};

use crate::fallback::Backed;
use crate::harness::*;

/// Input, five-minute writes, one-hour writes, reads and output.
const TOKENS: [u32; 5] = [1000, 2000, 4000, 8000, 500];

/// Dollars for a million of each.
type Prices = [f64; 5];
const FABLE_5_2: Prices = [8.0, 10.0, 16.0, 0.2, 40.0];
const OPUS_5: Prices = [5.0, 6.25, 10.0, 0.5, 25.0];

fn dollars(tokens: [u32; 5], prices: Prices) -> f64 {
    tokens.into_iter().zip(prices).map(|(tokens, price)| f64::from(tokens) * price / 1e6).sum()
}

fn usage([input, short, long, read, output]: [u32; 5]) -> Value {
    json!({
        "input_tokens": input,
        "cache_creation_input_tokens": short + long,
        "cache_creation": {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long},
        "cache_read_input_tokens": read,
        "output_tokens": output,
    })
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

#[track_caller]
fn assert_costs(usage: &Usage, expected: f64) {
    let cost = usage.cost().expect("a known price");
    assert!((cost - expected).abs() < 1e-8, "{cost} for {expected}: {usage:?}");
}

/// The usage of one reply to an agent with these keys.
macro_rules! billed {
    ($answer:expr, $($keys:tt)*) => {{
        let sim = Simulator::start([$answer]);
        let mut chat = session! { system = PROMPT, $($keys)* }.start(&sim.client());
        let _ = chat.ask("Go.").await;
        chat.usage().clone()
    }};
}

#[tokio::test]
async fn every_model_is_billed_at_its_list_prices() {
    macro_rules! check {
        ($($($id:literal)|+ => $prices:expr,)*) => {$($(
            assert_costs(&billed!(done().usage(usage(TOKENS)), model = $id), dollars(TOKENS, $prices));
        )+)*};
    }
    check! {
        "claude-fable-5-2" | "claude-mythos-5-2" => FABLE_5_2,
        "claude-fable-5-1" | "claude-mythos-5-1" => [10.0, 12.5, 20.0, 0.25, 50.0],
        "claude-fable-5" | "claude-mythos-5" => [10.0, 12.5, 20.0, 1.0, 50.0],
        "claude-opus-5-6" | "claude-opus-5-5" => [4.0, 5.0, 8.0, 0.2, 20.0],
        "claude-opus-5" | "claude-opus-4-8" | "claude-opus-4-7" | "claude-opus-4-6" => OPUS_5,
        "claude-opus-4-5" | "claude-opus-4-5-20251101" => OPUS_5,
        "claude-sonnet-5-6" | "claude-sonnet-5-5" => [2.0, 2.5, 4.0, 0.1, 10.0],
        "claude-sonnet-5" => [2.0, 2.5, 4.0, 0.2, 10.0],
        "claude-sonnet-4-6" => [3.0, 3.75, 6.0, 0.3, 15.0],
        "claude-haiku-5-5" => [0.1, 0.125, 0.2, 0.01, 0.5],
        "claude-haiku-4-5" | "claude-haiku-4-5-20251001" => [1.0, 1.25, 2.0, 0.1, 5.0],
    }
}

#[tokio::test]
async fn a_reply_has_the_usage_of_its_turn_and_the_session_the_sum() {
    let script = [call("read", "a"), done(), done()];
    let (_sim, mut chat) = start(script.map(|answer| answer.usage(usage(TOKENS))));
    let first = chat.ask("One.").await.unwrap();
    let second = chat.ask("Two.").await.unwrap();

    for (usage, requests) in [(first.usage(), 2), (second.usage(), 1), (chat.usage(), 3)] {
        let counts = [
            usage.input(),
            usage.cache_write_5m(),
            usage.cache_write_1h(),
            usage.cache_read(),
            usage.output(),
        ];
        assert_eq!(counts, TOKENS.map(|tokens| u64::from(tokens * requests)));
        assert_eq!(
            (usage.requests(), usage.cache_write()),
            (requests.into(), (6000 * requests).into())
        );
        assert_costs(usage, f64::from(requests) * dollars(TOKENS, FABLE_5_2));
    }
}

#[tokio::test]
async fn a_long_prompt_moves_the_whole_request_to_the_higher_tier() {
    let tiers = [(1, [0.1, 0.125, 0.2, 0.01, 0.5]), (2, [0.5, 0.625, 1.0, 0.05, 2.5])];
    for (input, prices) in tiers {
        let tokens = [input, 9_999, 10_000, 80_000, 500];
        let usage = billed!(done().usage(usage(tokens)), model = "claude-haiku-5-5");
        assert_costs(&usage, dollars(tokens, prices));
    }
}

#[tokio::test]
async fn speed_and_region_multiply_tokens_and_searches_are_added() {
    let reported = with(usage(TOKENS), "inference_geo", "us");
    let reported = with(reported, "server_tool_use", json!({"web_search_requests": 3}));
    let billed = billed!(done().usage(reported), model = "claude-fable-5-2", fast);
    assert_costs(&billed, dollars(TOKENS, FABLE_5_2) * 2.0 * 1.1 + 0.03);
    assert_eq!(billed.web_searches(), 3);

    let slow = done().usage(with(usage(TOKENS), "speed", "standard"));
    assert_costs(&billed!(slow, model = "claude-fable-5-2", fast), dollars(TOKENS, FABLE_5_2));
}

#[tokio::test]
async fn an_unknown_price_is_unknown_and_not_zero() {
    let stranger = with(with(usage(TOKENS), "type", "advisor_message"), "model", "claude-future-9");
    let steps = json!({"iterations": [stranger, with(usage(TOKENS), "type", "message")]});
    let mixed = billed!(done().usage(steps), model = "claude-fable-5-2");
    let known: Vec<_> = mixed.by_model().map(|(id, it)| (id, it.cost().is_some())).collect();
    assert_eq!(known, [("claude-fable-5-2", true), ("claude-future-9", false)]);
    assert_eq!(mixed.cost(), None);
}

#[tokio::test]
async fn iterations_are_summed_and_the_top_level_is_ignored() {
    let steps = ["compaction", "message"].map(|kind| with(usage(TOKENS), "type", kind));
    let reported = with(usage([7; 5]), "iterations", steps.to_vec());
    let billed = billed!(done().usage(reported), model = "claude-fable-5-2");
    assert_costs(&billed, 2.0 * dollars(TOKENS, FABLE_5_2));
}

#[tokio::test]
async fn a_declined_attempt_is_billed_by_its_category_and_by_whether_it_wrote() {
    let step = |kind, model| with(with(usage(TOKENS), "type", kind), "model", model);
    let steps = [step("message", "claude-fable-5-2"), step("fallback_message", "claude-opus-5")];
    let cases = [
        (Answer::refusal().category("cyber"), 0.0),
        (Answer::refusal(), 0.0),
        (Answer::refusal().category("bio"), 1.0),
        (Answer::text("Begun.").and(Answer::refusal().category("cyber")), 1.0),
    ];
    for (refusal, share) in cases {
        let declined = share * dollars(TOKENS, FABLE_5_2);
        let alone = billed!(refusal.clone().usage(usage(TOKENS)), model = "claude-fable-5-2");
        assert_costs(&alone, declined);

        let sim = Simulator::start([refusal, done().usage(json!({"iterations": steps}))]);
        let reply = Backed::default().start(&sim.client()).ask("Go.").await.unwrap();
        assert_costs(reply.usage(), declined + dollars(TOKENS, OPUS_5));
        let (model, served) = reply.usage().by_model().last().unwrap();
        assert_eq!(model, "claude-opus-5");
        assert_costs(&served, dollars(TOKENS, OPUS_5));
    }
}

#[tokio::test]
async fn an_attempt_that_broke_off_is_counted_and_one_that_was_turned_away_is_not() {
    let (_sim, mut chat) = start([
        Fault::status(529).into(),
        done().usage(usage(TOKENS)).fault(Fault::cut_after(3)),
        done().usage(usage(TOKENS)),
    ]);
    chat.ask("Go.").await.unwrap();
    assert_eq!((chat.usage().requests(), chat.usage().input()), (2, 2000));
}

#[tokio::test]
async fn absurd_counts_from_a_server_do_not_panic() {
    let huge = || done().usage(json!({"input_tokens": u64::MAX, "output_tokens": u64::MAX}));
    let odd = done().usage(json!({"input_tokens": -1, "cache_read_input_tokens": null}));
    let (_sim, mut chat) = start([huge(), huge(), odd]);
    for _ in 0..3 {
        chat.ask("Go.").await.unwrap();
    }
    assert_eq!(chat.usage().input(), u64::MAX);
}

#[tokio::test]
async fn the_output_of_a_reply_that_breaks_off_is_estimated() {
    let (sim, mut whole) = start([Answer::text(filler(4000))]);
    whole.ask("One.").await.unwrap();
    sim.push(Answer::text(filler(4000)).fault(Fault::cut_after(last(&sim).events() - 2)));

    let client = sim.client_builder().max_retries(0).build().unwrap();
    let mut broken = Clerk::default().start(&client);
    broken.ask("One.").await.unwrap_err();
    assert_eq!(broken.usage().output(), 4000);
}

#[tokio::test]
async fn a_step_without_a_split_of_its_cache_writes_takes_that_of_the_total() {
    let usage = json!({
        "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 1000},
        "iterations": [{"type": "message", "cache_creation_input_tokens": 1000}],
    });
    let (_sim, mut chat) = start([done().usage(usage)]);
    chat.ask("One.").await.unwrap();
    assert_eq!((chat.usage().cache_write_1h(), chat.usage().cache_write_5m()), (1000, 0));
}

#[tokio::test]
async fn a_fallback_without_fast_mode_is_priced_at_standard_speed() {
    let mut costs = Vec::new();
    for speed in ["fast", "standard"] {
        let sim = Simulator::start([Answer::refusal(), done().usage(json!({"speed": speed}))]);
        let agent = session! { model = "claude-opus-5-5", system = PROMPT, fast, fallback("claude-opus-4-8") };
        costs.push(agent.start(&sim.client()).ask("One.").await.unwrap().usage().cost());
    }
    assert!(costs[0].is_some() && costs[0] == costs[1], "{costs:?}");
}
