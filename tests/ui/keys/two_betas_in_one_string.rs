use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    betas("one-2026-01-01, two-2026-01-01"),
)]
struct Helper;

fn main() {}
