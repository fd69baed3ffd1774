use indelible::{ServerTool, agent};

const ADVISOR: ServerTool = ServerTool::raw(r#"{"name": "advisor"}"#);

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(server(ADVISOR)),
)]
struct Helper;

fn main() {}
