//! The job: a session for each review. All that it knows is in the store, so it can be killed at any time.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use futures_util::{StreamExt, stream};
use indelible::prelude::*;
use indelible::{Error, Status, Store};
use schemars::JsonSchema;
use serde::Deserialize;

/// How many sessions are open at once. Each of them holds a file.
const OPEN: usize = 500;

const COMPLAINTS: [&str; 3] = ["It came a week late.", "It broke at once.", "I was charged twice."];

#[agent(
    name = "classifier",
    model = "claude-haiku-5-5",
    system = "You classify customers' reviews. Look the order up first.",
    tools(order),
    cache = "1h"
)]
struct Classifier;

/// Tells what an order was worth.
#[tool(idempotent)]
fn order(number: u32) -> String {
    format!("{} euros", number % 200)
}

#[derive(Deserialize, JsonSchema)]
struct Verdict {
    topic: Topic,
    /// Whether the order was worth 100 euros or more.
    is_urgent: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
enum Topic {
    Delivery,
    Quality,
    Billing,
}

/// Each pass brings every review one round further.
pub async fn run(client: &Client, store: &dyn Store, reviews: u32) -> Result<(), Error> {
    let (client, mut open, mut tally) =
        (client.batched(), Vec::from_iter(0..reviews), Tally::default());
    while !open.is_empty() {
        let step = async |number| (number, advance(&client, store, number).await);
        let mut steps = stream::iter(std::mem::take(&mut open)).map(step).buffer_unordered(OPEN);
        while let Some((number, outcome)) = steps.next().await {
            match outcome {
                Ok(None) => open.push(number),
                Ok(Some(verdict)) => tally += verdict,
                // The next start tries it again.
                Err(error) => eprintln!("review {number}: {error}"),
            }
        }
        println!("{} of {reviews} are classified, and {} are in batches", tally.count, open.len());
    }
    let Tally { topics, urgent, cost, .. } = tally;
    println!("{topics:?}, {urgent} urgent, for ${cost:.2}");
    Ok(())
}

/// Goes on until a request is in a batch, or there is a verdict and its cost.
async fn advance(
    client: &Client,
    store: &dyn Store,
    number: u32,
) -> Result<Option<(Verdict, f64)>, Error> {
    let mut chat = Classifier.open(client, store, &format!("review-{number}")).await?;
    if chat.last_reply().is_none() {
        let review = format!("Order {number}: {}", COMPLAINTS[number as usize % COMPLAINTS.len()]);
        let turn = if chat.status() == Status::Idle { chat.ask(review) } else { chat.proceed() };
        let mut events = turn.parse::<Verdict>().stream();
        while let Some(event) = events.next().await {
            if let Event::Queued { .. } = event? {
                break;
            }
        }
    }
    let (reply, cost) = (chat.last_reply(), chat.usage().cost().unwrap_or_default());
    chat.close().await?;
    reply.map(|reply| Ok((reply.parse()?, cost))).transpose()
}

#[derive(Default)]
struct Tally {
    count: u32,
    topics: BTreeMap<Topic, u32>,
    urgent: u32,
    cost: f64,
}

impl AddAssign<(Verdict, f64)> for Tally {
    fn add_assign(&mut self, (verdict, cost): (Verdict, f64)) {
        *self.topics.entry(verdict.topic).or_default() += 1;
        self.count += 1;
        self.urgent += u32::from(verdict.is_urgent);
        self.cost += cost;
    }
}
