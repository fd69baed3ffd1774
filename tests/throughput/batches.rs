//! Whole turns in Message Batches.

use std::time::Duration;

use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Platform, Request, Simulator};
use indelible::{ErrorKind, Usage};

use crate::{Chat, crowd, kinds, until};

/// Looks a record up.
#[tool]
pub fn look_up() -> &'static str {
    "found"
}

/// It asks for all that a batch refuses.
#[agent(
    model = "claude-opus-5-5",
    system = "You classify.",
    tools(look_up(background)),
    fast,
    threads,
    fallback("claude-opus-4-8")
)]
struct Demanding;

#[agent(model = "claude-opus-5-5", system = "You classify.", tools(look_up))]
struct Plain;

/// A call, and then an answer.
pub fn two_rounds(request: &Request) -> Answer {
    match request.tool_results() {
        [] => Answer::call("look_up", "{}"),
        _ => Answer::text("Done."),
    }
}

/// How many batches have been created, and how often results have been downloaded.
pub fn traffic(sim: &Simulator) -> (usize, usize) {
    let served = sim.requests();
    let count = |end| {
        let is_wanted = |it: &&Request| !it.is_batched() && it.status() == 200;
        served.iter().filter(is_wanted).filter(|it| it.path().ends_with(end)).count()
    };
    (count("/batches"), count("/results"))
}

async fn usage(agent: impl Agent, client: &Client) -> Usage {
    let mut chat = agent.start(client);
    assert_eq!(chat.ask("Go.").await.unwrap().text(), "Done.");
    chat.usage().clone()
}

#[tokio::test]
async fn a_round_of_many_sessions_is_one_batch_at_half_the_price() {
    let sim = Simulator::with(two_rounds);
    let client = sim.client();
    let batched = client.batched();
    let usages = join_all((0..50).map(|_| usage(Demanding, &batched))).await;
    assert_eq!((sim.stats().batched(), traffic(&sim)), (100, (2, 2)));

    let direct = usage(Plain, &client).await;
    assert_eq!((usages[0].input(), usages[0].output()), (direct.input(), direct.output()));
    assert!((usages[0].cost().unwrap() * 2.0 - direct.cost().unwrap()).abs() < 1e-8);
}

#[tokio::test]
async fn a_bad_item_fails_only_its_own_session_and_a_passing_failure_is_retried() {
    let mut was_overloaded = false;
    let sim = Simulator::with(move |request| match request.user_text() {
        "3" => Fault::status(400).into(),
        "5" if !std::mem::replace(&mut was_overloaded, true) => Fault::status(529).into(),
        _ => Answer::text("Hello."),
    });
    assert_eq!(kinds(&crowd(&sim.client().batched(), 10).await), [ErrorKind::Rejected]);
    assert_eq!((sim.stats().batched(), traffic(&sim)), (11, (2, 2)));
}

#[tokio::test]
async fn an_item_that_expires_goes_into_another_batch() {
    let sim = Simulator::with(|_| Answer::text("Hello."));
    let client = sim.batch_time(Duration::from_hours(25)).client().batched();
    let a_day_passes = async {
        until(|| traffic(&sim).0 == 1).await;
        sim.batch_time(Duration::ZERO).advance(Duration::from_hours(24));
    };
    assert_eq!(kinds(&tokio::join!(crowd(&client, 3), a_day_passes).0), []);
    assert_eq!((sim.stats().batched(), traffic(&sim)), (3, (2, 2)));
}

#[tokio::test]
async fn a_batch_is_split_by_its_betas_and_where_a_gateway_takes_less() {
    let sim = Simulator::with(|_| Answer::text("Hello."));
    let client = sim.client().batched();
    let other = session! { model = "claude-opus-5-5", system = "Hi.", task_budget = 30_000 };
    let mut other = other.start(&client);
    let (errors, reply) = tokio::join!(crowd(&client, 8), other.ask("Hi."));
    assert!(errors.is_empty() && reply.is_ok() && traffic(&sim) == (2, 2));

    let whole = sim.requests().iter().map(|it| it.body().len()).max().unwrap();
    sim.max_body(whole / 3).expect_rejections(3);
    assert_eq!((kinds(&crowd(&client, 8).await), traffic(&sim)), (vec![], (6, 6)));
}

#[tokio::test]
async fn a_refusal_falls_back_in_the_next_batch() {
    let sim = Simulator::start([Answer::refusal(), Answer::text("Done.")]);
    let reply = Demanding.start(&sim.client().batched()).ask("Go.").await.unwrap();
    assert_eq!((reply.model(), sim.stats().batched()), ("claude-opus-4-8", 2));
}

#[tokio::test]
async fn a_turn_that_is_dropped_at_once_submits_nothing() {
    let sim = Simulator::with(|_| Answer::text("Hello."));
    let client = sim.client().batched();
    let mut chat = Chat.start(&client);
    assert!(futures_util::FutureExt::now_or_never(chat.ask("Never mind.").into_future()).is_none());
    assert_eq!((kinds(&crowd(&client, 1).await), sim.stats().batched()), (vec![], 1));
}

#[tokio::test]
async fn summaries_counts_and_subagents_do_not_wait_for_a_batch() {
    /// Asks another agent.
    #[tool]
    async fn delegate(call: &indelible::Call) -> Result<String, indelible::Error> {
        Ok(call.start(Chat).ask("Hi.").await?.to_string())
    }
    let sim = Simulator::with(|_| Answer::text("Hello."));
    sim.push(Answer::call("delegate", "{}"));
    let agent = session! { model = "claude-opus-5-5", system = "Hi.", tools(delegate) };
    let mut chat = agent.start(&sim.client().batched());
    chat.ask("Hi.").await.unwrap();
    assert!(chat.count_tokens().await.unwrap() > 0 && chat.compact().await.unwrap());
    assert_eq!((sim.stats().batched(), chat.usage().requests()), (2, 4));
}

#[tokio::test]
async fn what_cannot_go_in_a_batch_is_refused_before_anything_is_sent() {
    let sim = Simulator::with(|_| Answer::text("Done."));
    let (folder, client) = (tempfile::tempdir().unwrap(), sim.client());
    let store = indelible::FileStore::new(folder.path());
    let mut chat = Demanding.open(&client, &store, "a").await.unwrap();
    chat.ask("Go.").await.unwrap();
    chat.close().await.unwrap();
    let mut chat = Demanding.open(&client.batched(), &store, "a").await.unwrap();
    let error = chat.ask("Again.").await.unwrap_err();
    assert!(error.kind() == ErrorKind::Drift && error.message().contains("wait tool"), "{error}");

    let errors = crowd(&sim.platform(Platform::Vertex).client().batched(), 1).await;
    assert!(
        errors[0].kind() == ErrorKind::Config && errors[0].message().contains("no Message Batches")
    );
    assert_eq!(sim.stats().requests(), 1);
}
