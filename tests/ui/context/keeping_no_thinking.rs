use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    clear_thinking(keep = 0),
)]
struct Helper;

fn main() {}
