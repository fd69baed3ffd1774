use indelible::agent;

#[agent(
    model = "claude-opus-4-6",
    system = "You help.",
    effort(xhigh),
)]
struct Helper;

fn main() {}
