use indelible::prelude::*;

#[agent(
    model("claude-opus-5-5", allow("claude-sonnet-5-5")),
    system = "You help.",
    fast,
)]
struct Helper;

fn main() {}
