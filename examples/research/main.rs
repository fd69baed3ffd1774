//! A lead researcher with an MCP server, a subagent, a cost cap and a typed answer.
//!
//! The MCP server is real: it is this program, run again as a child (`archive.rs`). The model is a
//! script (`script.rs`), so no key and no network are needed.

mod archive;
mod script;

use std::env;

use indelible::mcp::Mcp;
use indelible::prelude::*;
use indelible::{BoxError, Call, Error, ErrorKind, Reply, Turn};
use schemars::JsonSchema;
use serde::Deserialize;

#[agent(
    model = "claude-opus-5-5",
    system = "You investigate incidents. Search the archive, and have each source read for you.",
    tools(self.ask_reader, dynamic(self.search, idempotent, timeout = "30s")),
)]
struct Lead {
    search: Mcp,
    archive: Mcp,
}

impl Lead {
    /// Has a reader study one document and answer a question about it.
    #[tool]
    async fn ask_reader(
        &self,
        document: &str,
        question: &str,
        call: &Call,
    ) -> Result<String, Error> {
        // The document fills the reader's context and not the lead's. The bill is the lead's.
        let mut reader = call.start(Reader { archive: self.archive.clone() });
        Ok(reader.ask(format!("Read {document}. {question}")).await?.to_string())
    }
}

#[agent(
    model = "claude-sonnet-5-5",
    system = "You read one document and answer in one sentence.",
    tools(dynamic(self.archive)),
)]
struct Reader {
    archive: Mcp,
}

/// What the investigation comes to.
#[derive(Debug, Deserialize, JsonSchema)]
struct Finding {
    cause: String,
    confidence: Confidence,
    minutes_down: Option<u32>,
    /// The names of the documents that show it.
    sources: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Confidence {
    Certain,
    Likely,
    Guess,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    if env::args().any(|arg| arg == "--archive") {
        return archive::serve().await;
    }
    println!("The model is scripted, and its token counts are made up. The MCP server is real.\n");
    let sim = script::model();
    let client = sim.client(); // for the real model: Client::from_env()?

    let archive = Mcp::command(env::current_exe()?, ["--archive"]).connect().await?;
    let search = archive.filter(|name| name == "search");
    let mut chat = Lead { search, archive: archive.clone() }.start(&client);

    let question = "Why was checkout down on Tuesday?";
    println!("> {question}");
    let mut cap = 0.10;
    chat.limit_cost(cap)?;
    let mut outcome = narrate(chat.ask(question).parse()).await;

    // The cap stops the turn between two requests, and nothing is lost.
    if let Err(error) = &outcome
        && error.kind() == ErrorKind::CostLimit
    {
        cap = 0.50;
        println!("\nStopped: {}. Raising it to ${cap:.2}.", error.message());
        chat.limit_cost(cap)?;
        outcome = narrate(chat.proceed().parse()).await;
    }

    let Finding { cause, confidence, minutes_down, sources } = outcome?.parse()?;
    println!("\nCause:   {cause} ({confidence:?})");
    println!("Down:    {}", minutes_down.map_or("not known".into(), |n| format!("{n} minutes")));
    println!("Sources: {}\n", sources.join(", "));
    for (model, usage) in chat.usage().by_model() {
        println!("${:.4} on {model}", usage.cost().unwrap_or_default());
    }
    archive.close().await;
    Ok(())
}

/// Runs a turn and prints its tool calls.
async fn narrate(turn: Turn<'_, Finding>) -> Result<Reply, Error> {
    let mut events = turn.stream();
    while let Some(event) = events.next().await {
        match event? {
            Event::ToolStarted { name, input, .. } => println!("  {name} {input}"),
            Event::ToolFinished { output, .. } => println!("    = {}", output.text()),
            Event::Done(reply) => return Ok(reply),
            _ => {}
        }
    }
    unreachable!("a turn ends with a reply or an error")
}
