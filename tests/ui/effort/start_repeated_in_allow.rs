use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    effort(high, allow(low, high)),
)]
struct Helper;

fn main() {}
