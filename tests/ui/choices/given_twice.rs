use indelible::prelude::*;

#[agent(
    model("claude-opus-5-5", allow("claude-opus-5-5" as again)),
    system = "You help.",
)]
struct Helper;

fn main() {}
