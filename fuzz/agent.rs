//! The agent that the fuzzed bytes happen to.

use indelible::prelude::*;

/// Reads a file.
#[tool]
async fn read_file(path: String) -> String {
    path
}

#[agent(
    model = "claude-fable-5-2",
    system = "You are fuzzed.",
    tools(read_file),
    effort(high),
    compact(client, at = 1000, keep = 1),
    fallback = default,
)]
pub struct Fuzzed;
