use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    temperature = 0.2,
)]
struct Helper;

fn main() {}
