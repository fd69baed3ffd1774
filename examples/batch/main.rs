//! Classifies thousands of reviews in Message Batches, with a tool and a typed answer.
//!
//! ```text
//! cargo run --example batch                   # demonstrates itself: is killed, and starts again
//! cargo run --example batch -- --live FOLDER  # the job alone, with ANTHROPIC_API_KEY
//! ```

mod job;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use clap::Parser;
use indelible::sim::{Answer, Request, Simulator};
use indelible::{BoxError, Client, FileStore};
use serde_json::json;

/// Classifies reviews in batches. Without a folder it demonstrates itself on a simulated model.
#[derive(Parser)]
struct Arguments {
    /// The folder of the sessions
    #[arg(requires = "server")]
    store: Option<PathBuf>,
    /// Use the Claude API and the key in the environment
    #[arg(long, group = "server", requires = "store")]
    live: bool,
    /// Use the simulator at this URL
    #[arg(long, group = "server", requires = "store")]
    url: Option<String>,
    /// How many reviews there are
    #[arg(long, default_value_t = 2000)]
    reviews: u32,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let Arguments { store, url, reviews, .. } = Arguments::parse();
    let Some(store) = store else { return demonstrate(reviews) };
    let client = match url {
        Some(url) => Client::builder().base_url(url).api_key("sk-ant-simulated").build()?,
        None => Client::from_env()?,
    };
    Ok(job::run(&client, &FileStore::new(store), reviews).await?)
}

fn demonstrate(reviews: u32) -> Result<(), BoxError> {
    println!("A demonstration on loopback. The model is simulated, and no key is read.\n");
    let (sim, folder) = (Simulator::with(script), tempfile::tempdir()?);
    let mut job = Command::new(std::env::current_exe()?);
    job.env_clear().arg(folder.path()).args([
        "--url",
        &sim.url(),
        "--reviews",
        &reviews.to_string(),
    ]);

    let mut first = job.stdout(Stdio::piped()).spawn()?;
    let mut progress = BufReader::new(first.stdout.take().ok_or("the job has no output")?).lines();
    println!("{}", progress.next().ok_or("the job has ended early")??);
    first.kill()?;
    first.wait()?;
    println!("The job is killed, and started again.");
    if !job.stdout(Stdio::inherit()).status()?.success() {
        return Err("the job has failed".into());
    }
    println!("\nThe model has answered {} requests, two for each review.", sim.stats().batched());
    Ok(())
}

fn script(request: &Request) -> Answer {
    let (order, complaint) = request.user_text().split_once(':').unwrap_or_default();
    let number = |text: &str| text.split(' ').find_map(|word| word.parse::<u32>().ok());
    let Some(result) = request.tool_results().first() else {
        return Answer::call("order", json!({ "number": number(order) }));
    };
    let topic = match () {
        () if complaint.contains("late") => "Delivery",
        () if complaint.contains("charged") => "Billing",
        () => "Quality",
    };
    Answer::text(
        json!({ "topic": topic, "is_urgent": number(result.text()) >= Some(100) }).to_string(),
    )
}
