//! Holds the library to recorded traffic of the real API.
//!
//! ```text
//! cargo test --test conformance -- DIR
//! ```

mod compaction;
mod errors;
mod exchange;
mod replies;
mod rules;
mod spelling;
mod turns;

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use serde_json::Value;

use crate::exchange::Exchange;

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn Error>> {
    let usage = "usage: cargo test --test conformance -- DIR";
    let dir = std::env::args_os().nth(1).ok_or(usage)?;
    let recordings = load(Path::new(&dir))?;
    let exchanges: Vec<Exchange> = recordings.iter().flat_map(Exchange::all_of).collect();
    println!("{} recordings, {} exchanges", recordings.len(), exchanges.len());
    let passed = [
        replies::run(&exchanges).await,
        errors::run(&exchanges).await,
        compaction::run(&exchanges).await,
        turns::run(&recordings).await,
        rules::run(&recordings).await,
    ];
    Ok(if passed.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The name and content of each JSON file, sorted by name.
fn load(dir: &Path) -> Result<Vec<(String, Value)>, Box<dyn Error>> {
    let mut recordings = Vec::new();
    for entry in fs::read_dir(dir).map_err(|error| format!("{}: {error}", dir.display()))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".json") {
            let text = fs::read_to_string(entry.path())?;
            let json = serde_json::from_str(text.trim_start_matches('\u{feff}'));
            let json = json.map_err(|error| format!("{name}: {error}"))?;
            recordings.push((name, json));
        }
    }
    if recordings.is_empty() {
        return Err(format!("{} holds no JSON file", dir.display()).into());
    }
    recordings.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(recordings)
}
