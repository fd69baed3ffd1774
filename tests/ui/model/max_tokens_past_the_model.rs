use indelible::agent;

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    max_tokens = 100_000,
)]
struct Helper;

fn main() {}
