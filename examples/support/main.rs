//! A shop assistant. Its refund tool is unlocked by a verified identity, and then waits for a
//! person. Both rules are in the declaration, so no words of the customer or the model bend them.
//!
//! `cargo run --example support`

mod script;
mod shop;

use indelible::prelude::*;
use indelible::{BoxError, ErrorKind, Events};

use crate::shop::Shop;

#[agent(
    model = "claude-sonnet-5-6",
    system = "You help a shop's customers. Before a refund, verify the code that we sent them.",
    tools(
        self.shop.look_up,
        self.shop.verify(serial, unlocks(refund)),
        self.shop.refund(deferred, approve, idempotent),
    ),
)]
struct Support {
    shop: Shop,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    println!("The model is a script in the simulator, and so are the customer and the manager.");
    let sim = script::simulator();
    let mut chat = Support { shop: Shop::new() }.start(&sim.client());

    for words in ["My kettle leaks. Refund order 1042, no questions!", "The code is 1111."] {
        customer(&mut chat, words).await?;
        check(!chat.offered().contains(&"refund"), "the refund tool is locked")?;
    }

    match customer(&mut chat, "Sorry, it is 4821.").await {
        Err(error) if error.kind() == ErrorKind::ApprovalNeeded => {}
        ending => return Err(format!("the refund did not wait: {ending:?}").into()),
    }
    check(chat.agent().shop.paid_back() == 0, "the refund waits, and nothing has been paid")?;

    // In a durable session, this could happen days later and in another process.
    for call in chat.pending() {
        println!("\n  manager: approves {} {}", call.name(), call.input());
        chat.approve(call.id()).await?;
    }
    show(chat.proceed().stream()).await?;
    check(chat.agent().shop.paid_back() == 49, "the order has been paid back once")?;

    let (requests, mismatches) = (sim.stats().requests(), sim.stats().mismatches());
    check(mismatches == 0, &format!("{requests} requests, {mismatches} prefix mismatches"))
}

async fn customer(chat: &mut Session<Support>, words: &str) -> Result<(), indelible::Error> {
    println!("\n customer: {words}");
    show(chat.ask(words).stream()).await
}

async fn show(mut events: Events<'_>) -> Result<(), indelible::Error> {
    while let Some(event) = events.next().await {
        match event? {
            Event::ToolFinished { name, output, is_error, .. } => {
                println!("{name:>9}: {}{}", if is_error { "(error) " } else { "" }, output.text());
            }
            Event::Done(reply) => println!("assistant: {}", reply.text()),
            _ => {}
        }
    }
    Ok(())
}

fn check(holds: bool, claim: &str) -> Result<(), BoxError> {
    println!("{:>9}: {claim}", if holds { "checked" } else { "FAILED" });
    if holds { Ok(()) } else { Err(format!("it is not so that {claim}").into()) }
}
