use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    fallback(claude-opus-4-8),
)]
struct Helper;

fn main() {}
