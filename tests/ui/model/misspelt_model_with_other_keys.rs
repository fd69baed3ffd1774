use indelible::agent;

#[agent(
    model = "claude-sonet-5",
    system = "You help.",
    thinking(off),
    effort(low, allow(max)),
    fast,
)]
struct Helper;

fn main() {}
