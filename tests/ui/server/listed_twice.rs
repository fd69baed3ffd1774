use indelible::{ServerTool, agent};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(server(ServerTool::WEB_SEARCH), server(ServerTool::WEB_SEARCH) as again),
)]
struct Helper;

fn main() {}
