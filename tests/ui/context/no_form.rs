use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    compact(at = 100_000),
)]
struct Helper;

fn main() {}
