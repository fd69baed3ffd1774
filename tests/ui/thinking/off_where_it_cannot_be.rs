use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    thinking(off),
)]
struct Helper;

fn main() {}
