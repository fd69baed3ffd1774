use indelible::prelude::*;

#[agent(
    model("claude-opus-5-5", allow("claude-sonnet-5-5", "claude-opus-4-8")),
    system = "You help.",
    effort(high, allow(low)),
)]
struct Helper;

fn main() {}
