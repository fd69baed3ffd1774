use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    compact(threshold, at = 49_999),
)]
struct Helper;

fn main() {}
