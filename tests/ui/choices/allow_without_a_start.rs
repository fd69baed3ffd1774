use indelible::prelude::*;

#[agent(
    model(allow("claude-opus-5-5", "claude-sonnet-5-5")),
    system = "You help.",
)]
struct Helper;

fn main() {}
