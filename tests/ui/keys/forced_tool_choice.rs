use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tool_choice = "any",
)]
struct Helper;

fn main() {}
