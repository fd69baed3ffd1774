use indelible::{agent, tool};

/// Reads a file.
#[tool]
fn read() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(read(timeout = 30)),
)]
struct Helper;

fn main() {}
