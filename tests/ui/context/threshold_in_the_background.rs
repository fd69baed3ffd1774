use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    compact(threshold, background),
)]
struct Helper;

fn main() {}
