use indelible::{agent, tool};

/// Reads a file.
#[tool]
fn read() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(read),
    clear_tool_uses(exclude(read), inputs(read)),
)]
struct Helper;

fn main() {}
