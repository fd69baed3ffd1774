use indelible::prelude::*;

#[agent(
    model("claude-opus-5-5" as main, allow("claude-sonnet-5-5" as main)),
    system = "You help.",
)]
struct Helper;

fn main() {}
