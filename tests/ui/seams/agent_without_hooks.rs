use indelible::prelude::*;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    hooks(self),
)]
struct Helper;

fn main() {}
