//! A session that is closed and reopened after every step sends what an unbroken one would.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ErrorKind, FileStore};

use crate::budgets::for_a_dollar;
use crate::compaction::obliging;
use crate::fallback::{Backed, client_side};
use crate::harness::*;

/// Runs `steps` turns twice, once with a restart ahead of each, and compares all requests and
/// the usage. A turn that stopped at a limit is proceeded with. Returns that usage.
async fn assert_restarts_change_nothing<A: Agent>(
    agent: impl Fn() -> A,
    serve: impl Fn(&Simulator) -> Client,
    steps: usize,
) -> indelible::Usage {
    let mut runs = Vec::new();
    for restarts in [false, true] {
        let (sim, folder) = (obliging(), tempfile::tempdir().unwrap());
        let (client, store) = (serve(&sim), FileStore::new(folder.path()));
        let mut chat = agent().open(&client, &store, "s").await.unwrap();
        chat.instruct("Be brief.");
        for step in 0..steps {
            if restarts {
                chat.close().await.unwrap();
                chat = agent().resume(&client, &store, "s").await.unwrap();
            }
            let input = format!("Read {step} {}", filler(150));
            let turn = if chat.is_idle() { chat.ask(input) } else { chat.proceed() };
            if let Err(error) = turn.await {
                assert_eq!(error.kind(), ErrorKind::RoundLimit, "{error}");
            }
        }
        runs.push((sim.requests(), chat.usage().clone()));
    }
    let [(unbroken, usage), (restarted, restarted_usage)] = &runs[..] else { unreachable!() };
    for (index, (expected, sent)) in unbroken.iter().zip(restarted).enumerate() {
        assert_eq!(sent.betas(), expected.betas(), "request {index}");
        assert!(sent.body() == expected.body(), "request {index} differs");
    }
    assert_eq!((unbroken.len(), usage), (restarted.len(), restarted_usage));
    usage.clone()
}

macro_rules! each_declaration {
    ($($test:ident($($keys:tt)*) compacts = $compacts:literal,)*) => {$(
        #[tokio::test]
        async fn $test() {
            let agent = || clerk! { model = "claude-fable-5-2", tools(self.desk.read), $($keys)* };
            let serve = |sim: &Simulator| sim.compaction_trigger(2000).client();
            let usage = assert_restarts_change_nothing(agent, serve, 16).await;
            assert_eq!(usage.compactions() > 0, $compacts);
        }
    )*};
}

each_declaration! {
    client_compaction(compact(client, at = 2000)) compacts = true,
    client_compaction_with_a_tail(compact(client, at = 2000, keep = 1)) compacts = true,
    signed_compaction(compact(signed, at = 2000)) compacts = true,
    signed_compaction_with_a_tail(compact(signed, at = 2000, keep = 1)) compacts = true,
    threshold_compaction(compact(threshold)) compacts = true,
    a_budget_across_compactions_in_mid_turn(
        compact(client, at = 2000), task_budget = 20_000, max_rounds = 1
    ) compacts = true,
    context_editing(clear_tool_uses(after = 2, keep = 1), clear_thinking(keep = 1)) compacts = false,
    fast_mode_and_the_long_cache(fast, cache = "1h") compacts = false,
}

#[tokio::test]
async fn a_fallback_by_the_server() {
    let serve = |sim: &Simulator| {
        sim.push(Answer::text("Begun.").and(Answer::refusal())).push(done()).client()
    };
    assert_eq!(assert_restarts_change_nothing(Backed::default, serve, 3).await.fallbacks(), 1);
}

#[tokio::test]
async fn a_fallback_by_the_client_and_the_thinking_that_it_drops() {
    let serve =
        |sim: &Simulator| client_side(sim.push(done()).push(Answer::refusal().credit(false)));
    let usage = assert_restarts_change_nothing(Backed::default, serve, 4).await;
    assert_eq!((usage.fallbacks(), usage.thinking_dropped()), (1, 1));
}

#[tokio::test]
async fn a_failed_summary_which_is_not_tried_again_at_once() {
    let agent =
        || clerk! { model = "claude-fable-5-2", tools(self.desk.read), compact(client, at = 4000) };
    let serve = |sim: &Simulator| sim.on_summary(|_| Answer::empty()).client();
    assert_eq!(assert_restarts_change_nothing(agent, serve, 10).await.compactions(), 0);
}

#[tokio::test]
async fn the_cost_cap_and_what_was_spent() {
    let sim = Simulator::start([for_a_dollar(done())]);
    let folder = tempfile::tempdir().unwrap();
    let store = FileStore::new(folder.path());
    let mut chat = Clerk::default().open(&sim.client(), &store, "s").await.unwrap();
    chat.ask("One.").await.unwrap();
    chat.limit_cost(1.0).unwrap();
    chat.close().await.unwrap();

    let mut chat = Clerk::default().resume(&sim.client(), &store, "s").await.unwrap();
    assert_eq!(chat.usage().cost(), Some(1.0));
    assert_eq!(chat.ask("Two.").await.unwrap_err().kind(), ErrorKind::CostLimit);
}
