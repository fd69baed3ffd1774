use indelible::agent;

#[agent(
    model = "claude-opus-5",
    system = "You help.",
    thinking(off),
    effort(high, allow(low, max)),
)]
struct Helper;

fn main() {}
