use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    colour = "red",
)]
struct Helper;

fn main() {}
