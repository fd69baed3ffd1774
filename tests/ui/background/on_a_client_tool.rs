use indelible::{ClientTool, agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(bash(background)),
)]
struct Helper;

/// Runs a command.
#[tool(implements = ClientTool::BASH)]
fn bash(_command: &str) {}

fn main() {}
