use indelible::agent;

#[agent(
    model = "claude-fable-5-1",
    system = "You help.",
    fallback("claude-sonnet-5"),
)]
struct Helper;

fn main() {}
