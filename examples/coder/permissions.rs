//! What the person has chosen to allow always.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

/// With these, a rule covers any arguments. Those of `git clean` or `git push` matter too much.
const ROUTINE: &str = "cargo build,cargo check,cargo clippy,cargo test,git diff,git log,npm test";

pub struct Permissions {
    rules: Mutex<BTreeSet<String>>,
    /// Where a stored session keeps them.
    file: Option<PathBuf>,
}

impl Permissions {
    pub fn open(file: Option<PathBuf>) -> io::Result<Self> {
        let stored = file.as_ref().filter(|file| file.exists()).map(fs::read).transpose()?;
        let rules = stored.map(|json| serde_json::from_slice(&json)).transpose()?;
        Ok(Self { rules: Mutex::new(rules.unwrap_or_default()), file })
    }

    pub fn cover(&self, tool: &str, input: &str) -> bool {
        self.rules().contains(&rule(tool, input))
    }

    pub fn add(&self, rule: String) -> io::Result<()> {
        let mut rules = self.rules();
        rules.insert(rule);
        self.file.as_ref().map_or(Ok(()), |file| fs::write(file, serde_json::to_vec(&*rules)?))
    }

    fn rules(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.rules.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What "always" would allow of this call: its tool, or for the shell only its command.
pub fn rule(tool: &str, input: &str) -> String {
    let Some(line) = command(tool, input) else { return tool.to_owned() };
    // Anything that bash would interpret could hide a second command.
    let is_plain = line.chars().all(|c| c.is_ascii_alphanumeric() || " -_./=:,@+".contains(c));
    let start = Vec::from_iter(line.split_whitespace().take(2)).join(" ");
    let is_routine = is_plain && ROUTINE.split(',').any(|routine| routine == start);
    if is_routine { format!("each `{start}`") } else { format!("`{line}`") }
}

pub fn command(tool: &str, input: &str) -> Option<String> {
    let input: serde_json::Value = serde_json::from_str(input).unwrap_or_default();
    (tool == "bash").then(|| input["command"].as_str().unwrap_or("# a restart").to_owned())
}
