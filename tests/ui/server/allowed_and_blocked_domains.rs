use indelible::{ServerTool, agent};

const SEARCH: ServerTool =
    ServerTool::WEB_SEARCH.allowed_domains(&["nih.gov"]).blocked_domains(&["example.com"]);

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(server(SEARCH)),
)]
struct Helper;

fn main() {}
