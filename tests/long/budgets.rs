//! Cost caps, task budgets and fast mode.

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};
use indelible::{ErrorKind, Model};
use serde_json::{Value, json};

use crate::compaction::obliging;
use crate::harness::*;
use crate::has_beta;

/// A reply of Claude Fable 5.2 that costs exactly one dollar.
pub fn for_a_dollar(answer: Answer) -> Answer {
    answer.usage(json!({"input_tokens": 0, "output_tokens": 25_000}))
}

#[tokio::test]
async fn the_cap_is_checked_before_each_request_and_raising_it_is_the_way_on() {
    let (sim, mut chat) = start([call("read", "a"), call("read", "b"), done()].map(for_a_dollar));
    chat.limit_cost(1.5).unwrap();
    let error = chat.ask("Go.").await.unwrap_err();
    assert_eq!((error.kind(), sim.requests().len()), (ErrorKind::CostLimit, 2));
    let expected = "$2.0000 is spent of a cap of $1.5; raise `limit_cost`, then `proceed()`";
    assert_eq!(error.to_string(), expected);

    chat.limit_cost(2.0).unwrap();
    assert_eq!(chat.proceed().await.unwrap_err().kind(), ErrorKind::CostLimit);
    chat.limit_cost(f64::INFINITY).unwrap();
    chat.proceed().await.unwrap();
    assert_eq!(results(&last(&sim)), ["record b"]);
}

#[tokio::test]
async fn the_cap_stops_retries_summaries_and_forks_too() {
    let broken = for_a_dollar(done()).fault(Fault::error_after(9));
    let (sim, mut chat) = start([done(), broken]);
    chat.limit_cost(0.5).unwrap();
    chat.ask("One.").await.unwrap();

    assert_eq!(chat.ask("Two.").await.unwrap_err().kind(), ErrorKind::CostLimit);
    assert_eq!(chat.fork().proceed().await.unwrap_err().kind(), ErrorKind::CostLimit);
    assert_eq!(chat.compact().await.unwrap_err().kind(), ErrorKind::CostLimit);
    assert_eq!(sim.requests().len(), 2);
}

#[tokio::test]
async fn a_cap_needs_an_amount_and_a_price() {
    const LOCAL: Model = Model::compatible("local");
    let (sim, mut chat) = start([]);
    for amount in [-0.01, f64::NAN, f64::NEG_INFINITY] {
        assert_eq!(chat.limit_cost(amount).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    chat.limit_cost(0.0).unwrap();
    assert_eq!(chat.ask("Go.").await.unwrap_err().kind(), ErrorKind::CostLimit);

    let mut local = session! { model = LOCAL, system = PROMPT }.start(&sim.client());
    let error = local.limit_cost(1.0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    assert_eq!(error.message(), "`local` has no known price, so its cost cannot be capped");
}

fn budget(request: &Request) -> Value {
    request.json()["output_config"]["task_budget"].clone()
}

/// The budgets of the requests of two turns, the first of which is compacted on its way.
async fn budgets_across_a_compaction(agent: impl Agent) -> Vec<Value> {
    let sim = obliging();
    sim.compaction_trigger(2000).push(call("read", &filler(1000))).push(call("read", "b"));
    let mut chat = agent.start(&sim.client());
    chat.ask("One.").await.unwrap();
    chat.ask("Two.").await.unwrap();

    assert_eq!(chat.usage().compactions(), 1);
    assert!(has_beta(&last(&sim), "task-budgets-2026-03-13"));
    sim.requests().iter().filter(|request| !request.is_summary()).map(budget).collect()
}

#[tokio::test]
async fn remaining_is_sent_after_a_rewrite_by_the_client_and_holds_for_that_task() {
    let agent = clerk! {
        model = "claude-fable-5-2", tools(self.desk.read), task_budget = 20_000, compact(client, at = 2000)
    };
    let [first, second, third, next] = &budgets_across_a_compaction(agent).await[..] else {
        panic!()
    };
    assert_eq!(*first, json!({"type": "tokens", "total": 20_000}));
    assert!((17_000..19_000).contains(&second["remaining"].as_u64().unwrap()), "{second}");
    assert_eq!((third, next), (second, first));
}

#[tokio::test]
async fn remaining_is_never_sent_when_the_server_compacts() {
    let signed = clerk! {
        model = "claude-fable-5-2", tools(self.desk.read), task_budget = 20_000, compact(signed, at = 2000)
    };
    let threshold = clerk! {
        model = "claude-fable-5-2", tools(self.desk.read), task_budget = 20_000, compact(threshold)
    };
    let mut sent = budgets_across_a_compaction(signed).await;
    sent.extend(budgets_across_a_compaction(threshold).await);
    assert!(sent.iter().all(|it| *it == json!({"type": "tokens", "total": 20_000})), "{sent:?}");
}

fn speeds(sim: &Simulator) -> Vec<bool> {
    sim.requests().iter().map(|request| request.json()["speed"] == "fast").collect()
}

#[tokio::test]
async fn fast_mode_has_its_beta_only_where_it_needs_one_and_waits_out_a_rate_limit() {
    let sim = Simulator::start([Fault::status(429).into(), done(), done()]);
    let agent = session! { model = "claude-opus-5", system = PROMPT, fast };
    agent.start(&sim.client()).ask("Go.").await.unwrap();
    assert!(has_beta(&last(&sim), "fast-mode-2026-02-01"));

    let agent = session! { model = "claude-opus-5-5", system = PROMPT, fast };
    agent.start(&sim.client()).ask("Go.").await.unwrap();
    assert!(!has_beta(&last(&sim), "fast-mode-2026-02-01"));
    assert_eq!(speeds(&sim), [true; 3]);
}

#[tokio::test]
async fn stepping_down_follows_a_rate_limit_only_and_lasts_for_the_turn() {
    let sim = Simulator::start([
        Fault::status(529).into(),
        Fault::status(429).header("retry-after", "3600").into(),
        call("read", "a"),
        Fault::status(429).into(),
        done(),
        done(),
    ]);
    let agent = clerk! { model = "claude-opus-5", tools(self.desk.read), fast(step_down) };
    let mut chat = agent.start(&sim.client());
    let seen = watch(chat.ask("One.")).await;
    chat.ask("Two.").await.unwrap();

    assert_eq!(pick!(seen, Event::SteppedDown => ()).len(), 1);
    assert_eq!(speeds(&sim), [true, true, false, false, false, true]);
    assert_grows(&sim.requests());
}
