use indelible::{agent, tool};

/// Reads a file.
#[tool]
fn read() {}

/// Writes a file.
#[tool]
fn write() {}

#[agent(
    model = "claude-sonnet-5-5",
    system = "You help.",
    tools(read, write(deferred)),
    fallback("claude-sonnet-5"),
)]
struct Helper;

fn main() {}
