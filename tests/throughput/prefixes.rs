//! Of sessions that start together on a cold prefix, one writes it.

use std::time::Duration;

use futures_util::future::join_all;
use indelible::Instruction;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, RateLimit, Simulator};

use crate::slow;

#[agent(
    model = "claude-opus-5-5",
    system = include_str!("../../LICENSE-APACHE"),
    context(handbook = &self.handbook),
)]
struct Briefed {
    handbook: Instruction,
}

/// Each has the handbook of one of `tenants`, and takes a client from `client`. Gives how many have failed.
async fn start(count: usize, tenants: usize, client: impl Fn() -> Client) -> usize {
    let turns = (0..count).map(async |n| {
        let handbook = Instruction::trusted(format!("Rule {}. ", n % tenants).repeat(2000));
        Briefed { handbook }.start(&client()).ask(n.to_string()).await
    });
    join_all(turns).await.iter().filter(|it| it.is_err()).count()
}

/// How many requests have read nothing, and how many have written a handbook.
fn writers(sim: &Simulator) -> (usize, usize) {
    let served = sim.requests().into_iter().filter(|it| it.status() == 200).map(|it| it.stats());
    let writers: Vec<_> = served.filter(|it| it.cache_write() > 1000).collect();
    (writers.iter().filter(|it| it.cache_read() == 0).count(), writers.len())
}

#[tokio::test]
async fn the_prompt_is_written_once_and_so_is_each_handbook() {
    let sim = slow();
    let client = sim.client();
    assert_eq!((start(30, 3, || client.clone()).await, writers(&sim)), (0, (1, 3)));
}

#[tokio::test]
async fn an_entry_cannot_be_read_before_its_response_has_begun() {
    let delay = Fault::delay(Duration::from_secs(2));
    let sim = Simulator::with(move |_| Answer::text("Hello.").fault(delay.clone()));
    assert_eq!((start(3, 1, || sim.client()).await, writers(&sim)), (0, (3, 3)));
}

#[tokio::test]
async fn another_goes_first_if_the_first_fails() {
    let sim = slow();
    sim.push(Fault::status(400)).push(Fault::status(529));
    let client = sim.client();
    assert_eq!((start(10, 1, || client.clone()).await, writers(&sim)), (1, (1, 1)));
}

#[tokio::test]
async fn all_go_once_three_have_failed() {
    let refusal = Answer::from(Fault::status(401)).fault(Fault::delay(Duration::from_millis(300)));
    let sim = Simulator::with(move |_| refusal.clone());
    let client = sim.client();
    let all_are_sent = async {
        crate::until(|| sim.stats().requests() > 3).await;
        tokio::time::sleep(Duration::from_secs(2)).await;
        sim.stats().requests()
    };
    assert_eq!(tokio::join!(start(30, 1, || client.clone()), all_are_sent), (30, 30));
}

#[tokio::test]
async fn a_prefix_that_is_larger_than_the_bucket_fails_at_once() {
    let sim = slow();
    let client = sim.rate_limit(RateLimit::new().input_tokens(3_000)).client();
    assert_eq!((start(1, 1, || client.clone()).await, sim.stats().requests()), (1, 1));
}
