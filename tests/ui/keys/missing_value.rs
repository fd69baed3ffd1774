use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    max_tokens =,
)]
struct Helper;

fn main() {}
