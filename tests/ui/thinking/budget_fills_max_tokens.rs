use indelible::agent;

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    thinking(budget = 4_000),
    max_tokens = 4_000,
)]
struct Helper;

fn main() {}
