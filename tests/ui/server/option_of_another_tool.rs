use indelible::{ServerTool, agent};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(server(ServerTool::WEB_SEARCH.citations())),
)]
struct Helper;

fn main() {}
