//! Many sessions on one client. These count requests, and leave times to the benchmark.

mod batches;
mod limits;
mod prefixes;
mod queued;

use std::time::Duration;

use futures_util::future::join_all;
use indelible::prelude::*;
use indelible::sim::{Answer, Fault, RateLimit, Simulator};
use indelible::{Error, ErrorKind};

#[agent(model = "claude-opus-5-5", system = "You chat.")]
struct Chat;

/// 200 requests a second, of which 10 can come at once.
fn tight() -> RateLimit {
    RateLimit::new().requests(12_000).burst(Duration::from_millis(50))
}

/// A model that takes a moment to begin.
fn slow() -> Simulator {
    Simulator::with(|_| Answer::text("Hello.").fault(Fault::delay(Duration::from_millis(30))))
}

/// The errors of `count` sessions that ask at once, each with its number.
async fn crowd(client: &Client, count: usize) -> Vec<Error> {
    let turns = (0..count).map(async |n| Chat.start(client).ask(n.to_string()).await.err());
    join_all(turns).await.into_iter().flatten().collect()
}

fn kinds(errors: &[Error]) -> Vec<ErrorKind> {
    errors.iter().map(Error::kind).collect()
}

async fn until(holds: impl Fn() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    panic!("it never came to pass");
}
