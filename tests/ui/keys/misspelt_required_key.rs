use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    sytem = "You help.",
)]
struct Helper;

fn main() {}
