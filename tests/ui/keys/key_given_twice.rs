use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    max_rounds = 5,
    max_rounds = 6,
)]
struct Helper;

fn main() {}
