use indelible::{Model, ServerTool, agent, tool};

/// Writes a file.
#[tool]
fn write() {}

#[agent(
    model = Model::compatible("local"),
    system = "You help.",
    tools(server(ServerTool::TOOL_SEARCH_BM25), write(searchable)),
)]
struct Helper;

fn main() {}
