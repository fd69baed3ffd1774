use indelible::{ServerTool, prelude::*};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(server(ServerTool::WEB_FETCH, untrusted, outbound)),
)]
struct Helper;

fn main() {}
