use indelible::agent;

#[agent(
    model = "claude-haiku-5-5",
    system = "You help.",
    fallback("claude-opus-5"),
)]
struct Helper;

fn main() {}
