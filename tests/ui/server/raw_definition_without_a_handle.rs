use indelible::{ServerTool, agent};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(server(ServerTool::raw(r#"{"name": "a", "type": "a_1"}"#))),
)]
struct Helper;

const _: ServerTool = ServerTool::WEB_FETCH;

fn main() {}
