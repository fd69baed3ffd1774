use indelible::{ServerTool, agent, tool};

/// Tells the time.
#[tool]
fn clock() {}

#[agent(
    model = "claude-sonnet-4-6",
    system = "You help.",
    tools(clock, server(ServerTool::WEB_SEARCH)),
    modes(online, offline(tools(clock)), idle(tools())),
)]
struct Helper;

fn main() {}
