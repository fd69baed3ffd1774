//! The command line.

use std::path::PathBuf;

use indelible::{Error, FileStore};

/// A coding agent that plans, then edits. Without --live, a script stands in for the model and
/// fixes a sample project.
#[derive(clap::Parser)]
#[command(name = "coder")]
pub struct Options {
    /// What to do
    pub task: Option<String>,

    /// Use the real API with ANTHROPIC_API_KEY, which costs money
    #[arg(long, requires = "dir")]
    pub live: bool,

    /// The project, which is changed in place. Its AGENTS.md and .agents/skills are trusted
    #[arg(long, value_name = "PATH", requires = "live")]
    pub dir: Option<PathBuf>,

    /// The command that runs its tests
    #[arg(long, value_name = "COMMAND", default_value = "cargo test --quiet", requires = "live")]
    pub test: String,

    /// A JSON file whose "mcpServers" each have "command", "args" and "env", or "url" and "headers"
    #[arg(long, value_name = "FILE")]
    pub mcp: Option<PathBuf>,

    /// Allow every edit and command without asking. There is no sandbox
    #[arg(long)]
    pub yes: bool,

    /// Send no more requests once the session has cost this much
    #[arg(long, value_name = "USD", default_value_t = 5.0)]
    pub limit: f64,

    /// Open a prompt
    #[arg(long)]
    pub interactive: bool,

    /// Store the session under this id, or take it up where it stopped
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,

    /// Where sessions are stored
    #[arg(long, value_name = "PATH", default_value = STORE, requires = "session")]
    pub store: PathBuf,
}

const STORE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/coder");

impl Options {
    pub fn store(&self) -> FileStore {
        FileStore::new(self.store.join(if self.live { "live" } else { "simulated" }))
    }

    pub fn journal(&self) -> Result<Option<PathBuf>, Error> {
        self.session.as_deref().map(|id| self.store().path(id)).transpose()
    }
}
