use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    max_token = 1_000,
)]
struct Helper;

fn main() {}
