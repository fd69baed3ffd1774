use indelible::agent;

#[agent(
    model = claude-opus-5-5,
    system = "You help.",
)]
struct Helper;

fn main() {}
