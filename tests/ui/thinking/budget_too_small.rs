use indelible::agent;

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    thinking(budget = 1_023),
)]
struct Helper;

fn main() {}
