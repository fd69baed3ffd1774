use indelible::{agent, tool};

/// Reads a file.
#[tool]
fn read() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(read, self.),
)]
struct Helper;

fn main() {}
