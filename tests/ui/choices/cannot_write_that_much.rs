use indelible::prelude::*;

#[agent(
    model("claude-opus-5-5", allow("claude-haiku-4-5")),
    system = "You help.",
    max_tokens = 100_000,
)]
struct Helper;

fn main() {}
