use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    cache = "10m",
)]
struct Helper;

fn main() {}
