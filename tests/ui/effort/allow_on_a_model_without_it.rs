use indelible::agent;

#[agent(
    model = "claude-sonnet-5",
    system = "You help.",
    effort(high, allow(low, max)),
)]
struct Helper;

fn main() {}
