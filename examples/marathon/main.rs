//! One long day, twice: through a durable session (`ours.rs`), and through a harness that rebuilds
//! its system prompt and tool list (`typical.rs`). The simulator judges and counts both.
//!
//! `cargo run --example marathon`

mod job;
mod ours;
mod script;
mod tally;
mod typical;

use std::fmt::Display;

use indelible::{BoxError, FileStore};

use crate::tally::Tally;

const NOTES: &str = "
*  Read less than the whole previous request, leaving aside its one-turn reminder. The first
   request after a compaction or a change of model cannot read it, and does not count.
** It cannot read the first model's thinking. A block counts once, for the first reason.";

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    println!("The model is a script. Every figure is simulated, at four bytes to a token.\n");

    let (sim, folder) = (script::simulator(), tempfile::tempdir()?);
    let run = ours::run(&sim, &FileStore::new(folder.path())).await?;
    let ours = Tally::of(&sim, run.lost)?;

    let sim = script::simulator();
    let typical = Tally::of(&sim, typical::run(&sim.url()).await?)?;

    let row = |label: &str, cell: fn(&Tally) -> String| line(label, cell(&ours), cell(&typical));
    line("Simulated", "indelible", "typical");
    row("tool rounds", |it| it.rounds.to_string());
    row("mode changes", |it| it.mode_changes.to_string());
    row("compactions", |it| it.compactions.to_string());
    row("fallbacks", |it| it.fallbacks.to_string());
    row("overloads", |it| it.overloads.to_string());
    line("restarts", run.restarts, "spared");
    row("requests", |it| it.stats.requests().to_string());
    row("  rejected", |it| it.stats.rejections().to_string());
    row("  with a prefix mismatch", |it| it.stats.mismatches().to_string());
    row("  that missed the cache*", |it| it.cache_misses.to_string());
    row("thinking blocks lost", |it| (it.lost.to_edits + it.lost.to_fallback).to_string());
    row("  to an edited prefix", |it| it.lost.to_edits.to_string());
    row("  to the fallback model**", |it| it.lost.to_fallback.to_string());
    row("input read from the cache", |it| format!("{:.1}%", it.cached_share() * 100.0));
    row("cost at list prices", |it| format!("${:.2}", it.cost));
    println!("{NOTES}");

    let day = (ours.rounds, ours.compactions, ours.fallbacks, ours.overloads);
    let same_day =
        day == (typical.rounds, typical.compactions, typical.fallbacks, typical.overloads);
    let billed = run.usage.cost().is_some_and(|usd| (usd - ours.cost).abs() < 1e-6);
    let claims = [
        (day == (300, 3, 1, 1) && run.restarts == 1, "the day went as scripted"),
        (same_day, "both harnesses had the same day"),
        (ours.stats.rejections() + typical.stats.rejections() == 0, "no request was rejected"),
        (ours.stats.mismatches() + ours.lost.to_edits == 0, "the session kept its prefix"),
        (ours.cache_misses == 0, "the session read each previous request from the cache"),
        (billed, "the session's own count of its cost agrees with the simulator's"),
    ];
    match claims.iter().find(|(holds, _)| !holds) {
        Some((_, claim)) => Err(format!("it is not so that {claim}").into()),
        None => Ok(()),
    }
}

fn line(label: &str, ours: impl Display, typical: impl Display) {
    println!("{label:<28}{ours:>10}{typical:>10}");
}
