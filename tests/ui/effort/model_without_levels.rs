use indelible::agent;

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    effort(high, allow(low)),
)]
struct Helper;

fn main() {}
