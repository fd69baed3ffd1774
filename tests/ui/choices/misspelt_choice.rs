use indelible::prelude::*;

#[agent(
    model("claude-opus-5-5", allow("claude-sonet-5-5")),
    system = "You help.",
)]
struct Helper;

fn main() {}
