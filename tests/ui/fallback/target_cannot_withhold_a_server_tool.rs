use indelible::{ServerTool, agent, tool};

/// Tells the time.
#[tool]
fn clock() {}

#[agent(
    model = "claude-sonnet-5-5",
    system = "You help.",
    tools(clock, server(ServerTool::WEB_SEARCH)),
    modes(offline(tools(clock)), online),
    fallback("claude-sonnet-5"),
)]
struct Helper;

fn main() {}
