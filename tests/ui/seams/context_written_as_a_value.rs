use indelible::prelude::*;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    context = "Be kind.",
)]
struct Helper;

fn main() {}
