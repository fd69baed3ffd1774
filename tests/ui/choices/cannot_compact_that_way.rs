use indelible::prelude::*;

#[agent(
    model("claude-opus-5-5", allow("claude-haiku-4-5")),
    system = "You help.",
    compact(signed),
)]
struct Helper;

fn main() {}
