use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    fallback("claude-opus-48"),
)]
struct Helper;

fn main() {}
