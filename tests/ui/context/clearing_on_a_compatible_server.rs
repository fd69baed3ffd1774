use indelible::{Model, agent};

#[agent(
    model = Model::compatible("local"),
    system = "You help.",
    clear_tool_uses,
)]
struct Helper;

fn main() {}
