//! Tries the library against the real API, for at most a few cents.
//!
//! ```text
//! cargo run --example live            # a rehearsal against the simulator
//! cargo run --example live -- --live  # with ANTHROPIC_API_KEY
//! ```
//!
//! The model thinks and calls a tool. Then it is offered another tool, instructed and moved to
//! another effort. If any of that disturbed its earlier thinking, the API would answer with an
//! error, and `on_mismatch = error` keeps the library from recovering.

mod script;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clap::Parser;
use indelible::BoxError;
use indelible::prelude::*;

#[agent(
    // The cheapest model that checks the prefix and takes changes of tools and effort.
    model = "claude-haiku-5-5",
    system = "You audit a ledger. Think each step through, use your tools, and answer briefly.",
    tools(self.read_ledger, self.file_report(deferred)),
    effort(high, allow(low)),
    on_mismatch = error,
    max_tokens = 8192,
    max_rounds = 4,
)]
#[derive(Default)]
struct Auditor {
    has_read: AtomicBool,
    report: OnceLock<u32>,
}

impl Auditor {
    /// Returns every line of the ledger.
    #[tool]
    fn read_ledger(&self) -> String {
        self.has_read.store(true, Relaxed);
        // Long enough for the API to cache, with a mistake that takes some thought to find.
        let line = |n: u32| {
            let (count, price) = (n + 11, 97 - n);
            let total = count * price + if n == 23 { 10 } else { 0 };
            format!("Line {n}: {count} crates from the northern depot at ${price} each, ${total}\n")
        };
        (1..=40).map(line).collect()
    }

    /// Reports a wrong line of the ledger.
    #[tool]
    fn file_report(&self, line: u32) -> Result<(), &'static str> {
        self.report.set(line).map_err(|_| "A report has been filed already.")
    }
}

const LIMIT_USD: f64 = 0.02;

/// Checks thinking, an offer, an instruction, an effort change and the cache.
#[derive(Parser)]
#[command(name = "live")]
struct Options {
    /// Use the real API with ANTHROPIC_API_KEY. No request starts once 2 cents are spent
    #[arg(long)]
    live: bool,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    if Options::parse().live {
        return check(&Client::from_env()?, "Cost at list prices").await;
    }
    println!("The model is a script in the simulator. Add `-- --live` for the real API.\n");
    check(&script::simulator().client(), "Simulated cost").await
}

async fn check(client: &Client, cost_label: &str) -> Result<(), BoxError> {
    let mut chat = Auditor::default().start(client);
    chat.limit_cost(LIMIT_USD)?;
    let result = audit(&mut chat).await;

    let usage = chat.usage();
    let cost = usage.cost().map_or("unknown".into(), |usd| format!("${usd:.5}"));
    println!("\n{cost_label}: {cost} for {} requests.", usage.requests());
    match result?.iter().filter(|held| !**held).count() {
        0 => Ok(()),
        failed => Err(format!("{failed} of the checks did not hold").into()),
    }
}

async fn audit(chat: &mut Session<Auditor>) -> Result<[bool; 7], indelible::Error> {
    chat.ask("Read the ledger. Exactly one total is wrong: on which line?").await?;
    let blocks = chat.transcript().messages().flat_map(|message| message.blocks());
    let thoughts = blocks.filter(|block| block.kind().ends_with("thinking")).count();
    let cached = chat.usage().cache_write();

    chat.offer(Auditor::TOOLS.file_report);
    chat.instruct("From now on, end each of your answers with the word MARMALADE.");
    chat.set_effort(Auditor::EFFORT.low);
    let reply = chat.ask("From memory: what should that total have been?").await?;
    chat.ask("File a report on that line.").await?;

    let read = reply.usage().cache_read();
    let kept_cache = cached > 0 && read >= cached * reply.usage().requests();
    let auditor = chat.agent();
    let dropped = chat.usage().thinking_dropped();
    let moved = chat.transcript().messages().any(|it| it.json().contains(r#""effort":"low""#));
    Ok([
        tell(auditor.has_read.load(Relaxed), "the model called a tool and got its result"),
        tell(thoughts > 0, &format!("it thought before the changes ({thoughts} signed blocks)")),
        tell(auditor.report.get().is_some(), "it called the tool that was offered later"),
        tell(
            reply.text().contains("MARMALADE"),
            "it followed the instruction that was added later",
        ),
        tell(moved, "the API accepted the change of effort"),
        tell(dropped == 0, &format!("its thinking stayed valid ({dropped} blocks dropped)")),
        tell(kept_cache, &format!("the cache stayed valid ({read} of {cached} tokens read back)")),
    ])
}

fn tell(held: bool, claim: &str) -> bool {
    println!("{:>6}  {claim}", if held { "held" } else { "FAILED" });
    held
}
