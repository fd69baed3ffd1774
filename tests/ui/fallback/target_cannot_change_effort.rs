use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    effort(high, allow(low)),
    fallback("claude-opus-5", "claude-opus-4-8"),
)]
struct Helper;

fn main() {}
