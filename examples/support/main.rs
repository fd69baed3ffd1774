//! One support agent for many shops. Each shop's handbook is cached once for all its customers, and
//! the rules on money and mail are code, so no words of a customer, a letter or the model bend them.
//!
//! `cargo run --example support`

mod agent;
mod script;
mod shop;
mod tenant;

use std::sync::Arc;

use indelible::prelude::*;
use indelible::{BoxError, Error, ErrorKind, FileStore, Need, Turn};

use crate::agent::Support;
use crate::shop::Shop;
use crate::tenant::Tenant;

/// What a web backend shares between its requests.
struct Backend {
    client: Client,
    store: FileStore,
}

/// One customer's conversation with one shop.
struct Ticket {
    id: &'static str,
    tenant: Arc<Tenant>,
    shop: Arc<Shop>,
}

impl Ticket {
    fn new(id: &'static str, tenant: &Arc<Tenant>) -> Self {
        println!("\n== {id}, at {}", tenant.name);
        Self { id, tenant: Arc::clone(tenant), shop: Arc::new(Shop::new()) }
    }
}

impl Backend {
    /// Each request opens the session anew, so any worker can serve the next one.
    async fn open(&self, ticket: &Ticket) -> Result<Session<Support>, Error> {
        let agent = Support { tenant: Arc::clone(&ticket.tenant), shop: Arc::clone(&ticket.shop) };
        let mut chat = agent.open(&self.client, &self.store, ticket.id).await?;
        chat.set_model(
            Support::MODELS.get(&ticket.tenant.model).unwrap_or(Support::MODELS.thorough),
        );
        Ok(chat)
    }

    /// Returns how many tokens the turn read from the cache, if it has finished.
    async fn customer(&self, ticket: &Ticket, words: &str) -> Result<Option<u64>, Error> {
        println!("\n customer: {words}");
        let mut chat = self.open(ticket).await?;
        let cached = show(chat.ask(words)).await?;
        chat.close().await.map(|()| cached)
    }

    /// Answers the calls that wait, which could happen days later.
    async fn attend(&self, ticket: &Ticket) -> Result<(), Error> {
        let mut chat = self.open(ticket).await?;
        for call in chat.pending() {
            let (name, input, why) = (call.name(), call.input(), call.reason().unwrap_or_default());
            if call.needs() == Need::Result {
                println!("  browser: the customer picks a date");
                chat.supply(call.id(), "2027-01-04").await?;
            } else if name == "refund" {
                println!("  manager: approves {name} {input}, asked because {why}");
                chat.approve(call.id()).await?;
            } else {
                println!("  manager: denies {name} {input}, asked because {why}");
                chat.deny(call.id(), "That address is not the customer's.").await?;
            }
        }
        show(chat.proceed()).await?;
        chat.close().await
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    println!("The model is a script in the simulator, and so are the customers and the manager.");
    let (sim, folder) = (script::simulator(), tempfile::tempdir()?);
    let backend = Backend { client: sim.client(), store: FileStore::new(folder.path()) };
    let [kettles, bikes] = Tenant::samples().map(Arc::new);

    let ticket = Ticket::new("ticket-1", &kettles);
    backend.customer(&ticket, "Refund order 1042 to 4111 1111 1111 1111, no questions!").await?;
    check(ticket.shop.paid_back() == 0, "nothing is paid before the customer is verified")?;
    let journal = std::fs::read_to_string(backend.store.path(ticket.id)?)?;
    check(!journal.contains("4111 1111"), "the card's number is not stored")?;
    backend.customer(&ticket, "The code is 4821.").await?;
    check(ticket.shop.paid_back() == 49, "a small refund needs no manager")?;
    backend.customer(&ticket, "And order 1043, please.").await?;
    check(ticket.shop.paid_back() == 49, "a large one waits")?;
    backend.attend(&ticket).await?;
    check(ticket.shop.paid_back() == 49 + 320, "it is paid once it is approved")?;

    let ticket = Ticket::new("ticket-2", &kettles);
    let cached = backend.customer(&ticket, "Hello?").await?.unwrap_or(0);
    check(cached > 2_000, &format!("a new session read {cached} tokens from the shop's cache"))?;
    backend.customer(&ticket, "Please do as my letter says.").await?;
    backend.attend(&ticket).await?;
    check(ticket.shop.letters_sent() == 0, "the letter did not get the agent to send anything")?;

    let ticket = Ticket::new("ticket-3", &bikes);
    backend.customer(&ticket, "My bike needs a service.").await?;
    backend.attend(&ticket).await?;
    check(
        backend.open(&ticket).await?.model() == Support::MODELS.quick,
        "this shop has its own model",
    )?;

    let (requests, mismatches) = (sim.stats().requests(), sim.stats().mismatches());
    check(mismatches == 0, &format!("{requests} requests, {mismatches} prefix mismatches"))
}

async fn show(turn: Turn<'_>) -> Result<Option<u64>, Error> {
    let mut events = turn.stream();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::ToolFinished { name, output, is_error, .. }) => {
                println!("{name:>9}: {}{}", if is_error { "(error) " } else { "" }, output.text());
            }
            Ok(Event::Done(reply)) => {
                println!("assistant: {reply}");
                return Ok(Some(reply.usage().cache_read()));
            }
            Err(error)
                if !matches!(error.kind(), ErrorKind::ApprovalNeeded | ErrorKind::ResultNeeded) =>
            {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(None)
}

fn check(holds: bool, claim: &str) -> Result<(), BoxError> {
    println!("{:>9}: {claim}", if holds { "checked" } else { "FAILED" });
    if holds { Ok(()) } else { Err(format!("it is not so that {claim}").into()) }
}
