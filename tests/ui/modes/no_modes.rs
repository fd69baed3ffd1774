use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    modes(),
)]
struct Helper;

fn main() {}
