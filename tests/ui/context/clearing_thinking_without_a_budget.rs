use indelible::agent;

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    clear_thinking(keep = 1),
)]
struct Helper;

fn main() {}
