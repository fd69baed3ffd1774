//! A recorded summary starts an epoch, and a recorded failure to write one loses nothing.

use futures_util::TryStreamExt;
use indelible::ErrorKind;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};

use crate::exchange::{Check, Exchange, Tally, same, text};
use crate::spelling;

const BEFORE: &str = "This is said before the summary.";

#[agent(model = "claude-opus-5-5", system = "Be brief.", compact(signed))]
struct Signed;

#[agent(model = "claude-opus-5-5", system = "Be brief.", compact(threshold))]
struct Threshold;

pub async fn run(exchanges: &[Exchange]) -> bool {
    let mut tally = Tally::default();
    for exchange in exchanges.iter().filter(|exchange| exchange.is_reply()) {
        let asked = exchange.request["compaction"].is_object();
        let check = match exchange.blocks("compaction").next() {
            Some(_) if asked => signed(exchange).await,
            Some(block) => threshold(exchange, text(&block["content"])).await,
            None if asked => failed(exchange).await,
            None => continue,
        };
        tally.add(&exchange.name, check);
    }
    tally.report("compactions")
}

async fn signed(exchange: &Exchange) -> Check<&'static str> {
    let (sim, mut chat) = begin(Signed).await?;
    sim.push_summary(exchange.answer());
    same("compacted", chat.compact().await?, true)?;
    check_epoch(&sim, &mut chat, exchange).await?;
    Ok("signed")
}

async fn threshold(exchange: &Exchange, summary: &str) -> Check<&'static str> {
    let (sim, mut chat) = begin(Threshold).await?;
    sim.push(exchange.answer());
    let events: Vec<Event> = chat.ask("More.").stream().try_collect().await?;
    let reported = events.iter().find_map(|event| match event {
        Event::Compacted { summary, .. } => Some(summary.as_str()),
        _ => None,
    });
    same("summary", reported, Some(summary))?;
    check_epoch(&sim, &mut chat, exchange).await?;
    Ok("at a threshold")
}

async fn failed(exchange: &Exchange) -> Check<&'static str> {
    let (sim, mut chat) = begin(Signed).await?;
    sim.push_summary(exchange.answer());
    same("result", chat.compact().await.map_err(|e| e.kind()), Err(ErrorKind::Compaction))?;
    same("compactions", chat.usage().compactions(), 0)?;
    chat.ask("Go on.").await?;
    let requests = sim.requests();
    same("history kept", requests.last().is_some_and(|last| last.extends(&requests[0])), true)?;
    Ok("without a summary")
}

async fn begin<A: Agent>(agent: A) -> Check<(Simulator, Session<A>)> {
    let sim = Simulator::with(|_| Answer::text("Noted."));
    sim.lenient().trust_signatures();
    let mut chat = agent.start(&sim.client());
    chat.ask(BEFORE).await?;
    Ok((sim, chat))
}

/// The next request opens with the reply that holds the summary, and the API would take it.
async fn check_epoch<A: Agent>(
    sim: &Simulator,
    chat: &mut Session<A>,
    exchange: &Exchange,
) -> Check {
    same("compactions", chat.usage().compactions(), 1)?;
    chat.ask("Go on.").await?;
    let next = sim.requests().pop().ok_or("no request followed")?;
    same("summary sent back", spelling::sent(next.body())?, spelling::recorded(exchange)?)?;
    same("first block", text(&next.messages()[0]["content"][0]["type"]), "compaction")?;
    same("old history sent", next.body().contains(BEFORE), false)?;
    same("rejections and mismatches", sim.stats().rejections() + sim.stats().mismatches(), 0)
}
