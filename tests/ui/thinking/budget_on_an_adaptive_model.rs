use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    thinking(budget = 2_000),
)]
struct Helper;

fn main() {}
