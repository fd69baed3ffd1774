use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    effort(high, allow(meduim)),
)]
struct Helper;

fn main() {}
