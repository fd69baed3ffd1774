use indelible::{agent, tool};

/// Reads a file.
#[tool]
fn read() {}

/// Writes a file.
#[tool]
fn write() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(read, write),
    modes(plan(tools(raed)), edit),
)]
struct Helper;

fn main() {}
