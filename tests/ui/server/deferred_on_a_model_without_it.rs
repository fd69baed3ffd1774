use indelible::{ServerTool, agent, tool};

/// Tells the time.
#[tool]
fn clock() {}

#[agent(
    model = "claude-sonnet-4-6",
    system = "You help.",
    tools(clock, server(ServerTool::WEB_SEARCH, deferred)),
    modes(offline(tools(clock))),
)]
struct Helper;

fn main() {}
