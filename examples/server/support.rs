//! The agent, and the script that stands in for its model.

use std::time::Duration;

use indelible::prelude::*;
use indelible::sim::{Answer, Request};
use indelible::{Call, Later};
use serde_json::json;

#[agent(
    name = "support",
    model = "claude-opus-5-5",
    system = "You answer questions about orders, and refund one when the customer asks.",
    tools(track(idempotent), refund(approve), inspect),
    effort(low)
)]
pub struct Support;

/// Tells where an order is.
#[tool]
async fn track(order: u32) -> String {
    // A carrier takes its time, so there is a moment to hang up, to cancel or to crash in.
    tokio::time::sleep(Duration::from_secs(1)).await;
    format!("Order {order} was lost in transit.")
}

/// Pays an order back.
#[tool]
async fn refund(order: u32, call: &Call) -> String {
    // A payment service would take the call's id as its idempotency key.
    format!("Order {order} was refunded under the reference {}.", call.id())
}

/// Has the warehouse look at a returned order.
#[tool]
async fn inspect(order: u32) -> Later {
    Later::new().note(format!("order {order}"))
}

/// Looks up, inspects or refunds the order that the user names, and then repeats the result.
pub fn script(request: &Request) -> Answer {
    if let [result, ..] = request.tool_results() {
        return Answer::text(result.text());
    }
    let text = request.user_text().to_lowercase();
    let order = text.split(|c: char| !c.is_ascii_digit()).find_map(|it| it.parse::<u32>().ok());
    let Some(order) = order else { return Answer::text("What is the number of your order?") };
    let tool =
        ["refund", "inspect"].into_iter().find(|tool| text.contains(tool)).unwrap_or("track");
    // A simulator counts its ids from the start, and a stored session has seen those before.
    Answer::call(tool, json!({ "order": order })).id(format!("toolu_{:016x}", fastrand::u64(..)))
}
