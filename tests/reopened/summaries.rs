//! A summary in the background is paid for, so it lands and is counted.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Fault, Request, Simulator};
use indelible::{ErrorKind, Usage};

use crate::harness::*;
use crate::site::{failure, sites};

const SUMMARY: &str = "The gist.";

#[agent(model = "claude-fable-5-2", system = PROMPT, compact(client, at = 4000, background))]
#[derive(Clone, Default)]
struct Client;

#[agent(model = "claude-fable-5-2", system = PROMPT, compact(signed, at = 4000, background))]
#[derive(Clone, Default)]
struct Signed;

/// A model whose summaries take longer than a turn.
fn slow(summary: Answer) -> Simulator {
    let sim = Simulator::with(|_| done());
    sim.on_summary(move |_| summary.clone().fault(Fault::delay(Duration::from_millis(40))));
    sim
}

fn summaries(sim: &Simulator) -> u64 {
    sim.requests().into_iter().filter(Request::is_summary).count() as u64
}

#[track_caller]
fn assert_all_is_counted(sim: &Simulator, usage: &Usage) {
    let served = sim.stats();
    assert_eq!(
        (usage.requests(), usage.input() + usage.cache_read() + usage.cache_write()),
        (served.requests(), served.input() + served.cache_read() + served.cache_write())
    );
    assert_eq!(usage.output(), served.output());
}

async fn assert_each_summary_lands<A: Agent + Clone + Default>() {
    let mut lengths = Vec::new();
    for site in sites::<A>(|| slow(Answer::text(SUMMARY))) {
        let mut chat = site.open().await;
        for turn in 0..60 {
            chat.ask(format!("{turn}. {}", filler(300))).await.unwrap();
            chat = site.next(chat).await;
        }
        let landed = chat.usage().compactions();
        assert!((4..=6).contains(&landed), "{landed} summaries took effect");
        lengths.push(chat.transcript().len());
        chat.close().await.unwrap();

        // The last one may still wait for its moment.
        assert!(summaries(&site.sim) <= landed + 1);
        assert_all_is_counted(&site.sim, site.open().await.usage());
        assert!(last(&site.sim).body().contains(SUMMARY));
    }
    assert_eq!(lengths, [lengths[0]; 3]);
}

#[tokio::test]
async fn each_summary_of_the_client_lands_and_is_counted() {
    assert_each_summary_lands::<Client>().await;
}

#[tokio::test]
async fn each_signed_summary_lands_and_is_counted() {
    assert_each_summary_lands::<Signed>().await;
}

#[tokio::test]
async fn a_summary_that_fails_is_counted_and_not_asked_for_at_every_opening() {
    for site in sites::<Client>(|| slow(Answer::empty())) {
        let mut chat = site.open().await;
        chat.ask(filler(3900)).await.unwrap();
        chat.ask("Two.").await.unwrap();
        for _ in 0..12 {
            chat = site.next(chat).await;
            chat.ask(filler(20)).await.unwrap();
        }
        assert_eq!((summaries(&site.sim), chat.usage().compactions()), (1, 0));
        assert_all_is_counted(&site.sim, chat.usage());
    }
}

#[tokio::test]
async fn the_cap_stops_the_first_request_after_a_summary_that_reaches_it() {
    let dear = || Answer::text(SUMMARY).usage(r#"{"output_tokens": 16000}"#);
    for site in sites::<Client>(|| slow(dear())) {
        let mut chat = site.open().await;
        chat.ask(filler(3900)).await.unwrap();
        chat.ask("Two.").await.unwrap();
        let cap = chat.usage().cost().unwrap() + 0.1;
        chat.limit_cost(cap).unwrap();

        chat = site.next(chat).await;
        assert_eq!(failure(chat.ask(filler(200))).await, ErrorKind::CostLimit);
        chat = site.next(chat).await;
        assert_eq!(failure(chat.proceed()).await, ErrorKind::CostLimit);
        assert!(chat.usage().cost().unwrap() > cap);
        assert_eq!((site.sim.requests().len(), summaries(&site.sim)), (3, 1));
    }
}

#[agent(model = "claude-opus-5", system = PROMPT, compact(signed, at = 4000, background))]
#[derive(Clone, Default)]
struct Older;

#[tokio::test]
async fn a_signed_summary_is_not_used_under_the_model_of_a_later_deploy() {
    let (sim, folder) = (slow(Answer::text(SUMMARY)), tempfile::tempdir().unwrap());
    let (client, store) = (sim.client(), indelible::FileStore::new(folder.path()));
    let mut chat = Older.open(&client, &store, "a").await.unwrap();
    for input in [filler(3900), "Two.".into(), filler(200)] {
        chat.ask(input).await.unwrap();
    }
    chat.close().await.unwrap();
    assert_eq!(summaries(&sim), 1);

    let mut chat = Signed.open(&client, &store, "a").await.unwrap();
    for _ in 0..6 {
        chat.ask("More.").await.unwrap();
    }
    assert_eq!((chat.usage().compactions(), sim.stats().thinking_lost()), (0, 0));
    assert_all_is_counted(&sim, chat.usage());
}
