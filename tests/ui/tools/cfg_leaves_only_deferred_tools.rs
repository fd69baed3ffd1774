use indelible::{agent, tool};

/// Writes a file.
#[tool]
fn write() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(#[cfg(any())] absent, write(deferred)),
)]
struct Helper;

fn main() {}
