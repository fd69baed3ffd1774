use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    compact(threshold, keep = 2),
)]
struct Helper;

fn main() {}
