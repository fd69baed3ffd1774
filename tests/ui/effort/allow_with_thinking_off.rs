use indelible::agent;

#[agent(
    model = "claude-sonnet-5-5",
    system = "You help.",
    thinking(off),
    effort(high, allow(low)),
)]
struct Helper;

fn main() {}
