//! The JSON lines between the driver and a contestant: one `Setup`, and then an `Outcome` for each `Job`.

use std::io;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Result;

#[derive(Deserialize, Serialize)]
pub struct Setup {
    pub url: String,
    pub key: String,
    pub model: String,
    pub prompt: String,
    /// The program that is the MCP server when it is given the argument `carrier`.
    pub carrier: PathBuf,
}

#[derive(Deserialize, Serialize)]
pub struct Job {
    pub conversation: String,
    pub handbook: String,
    pub date: String,
    /// The instruction of the conversation's mode.
    pub mode: Option<String>,
    /// Without them, the call that waits is approved.
    pub words: Option<String>,
    /// What the desk's own tools return, by name, for a contestant that is not written in Rust.
    pub results: Vec<(String, String)>,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Answer(String),
    Waiting,
}

/// The driver's next line. The runtime works on meanwhile, so that an MCP client hears its server.
pub async fn receive<T: DeserializeOwned>() -> Result<Option<T>> {
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?;
    Ok(line.map(|line| serde_json::from_str(&line)).transpose()?)
}

pub fn send(outcome: &Outcome) -> Result<()> {
    println!("{}", serde_json::to_string(outcome)?);
    Ok(())
}
