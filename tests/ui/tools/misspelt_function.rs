use indelible::{agent, tool};

/// Tells the time.
#[tool]
fn clock() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(clok),
)]
struct Helper;

fn main() {}
