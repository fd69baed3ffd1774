//! An agent as an expression. A script stands in for the model, so no key is needed.

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};

/// Tells where an order is.
#[tool]
async fn track(order: u32) -> String {
    format!("Order {order} left the warehouse today.")
}

#[tokio::main]
async fn main() -> Result<(), indelible::Error> {
    let sim = Simulator::start([
        Answer::call("track", r#"{"order": 1042}"#),
        Answer::text("It left the warehouse today."),
        Answer::text("Allow two working days."),
    ]);
    let mut chat = session! {
        model = "claude-opus-5-5",
        system = "You answer questions about orders.",
        tools(track),
        effort(low, allow(high)),
    }
    .start(&sim.client());

    chat.ask("Where is order 1042?").await?;
    chat.set_effort(chat.efforts().high); // appended: thinking and cache stay valid
    chat.ask("When will it arrive?").await?;

    println!("The transcript, with a simulated model:");
    for message in chat.transcript().messages() {
        let kinds: Vec<_> = message.blocks().map(|block| block.kind()).collect();
        println!("{:>9} {kinds:?} {}", message.role(), message.text());
    }
    Ok(())
}
