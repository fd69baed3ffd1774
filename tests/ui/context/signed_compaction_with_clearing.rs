use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    compact(signed),
    clear_tool_uses(keep = 3),
)]
struct Helper;

fn main() {}
