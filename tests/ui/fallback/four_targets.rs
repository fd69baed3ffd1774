use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    fallback("claude-opus-5", "claude-opus-4-8", "claude-opus-4-7", "claude-opus-4-6"),
)]
struct Helper;

fn main() {}
