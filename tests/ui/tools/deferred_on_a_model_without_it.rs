use indelible::{agent, tool};

/// Reads a file.
#[tool]
fn read() {}

/// Writes a file.
#[tool]
fn write() {}

#[agent(
    model = "claude-sonnet-5",
    system = "You help.",
    tools(read, write(deferred), write(deferred) as append),
)]
struct Helper;

fn main() {}
