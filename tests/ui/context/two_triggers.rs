use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    clear_tool_uses(at = 80_000, after = 20),
)]
struct Helper;

fn main() {}
