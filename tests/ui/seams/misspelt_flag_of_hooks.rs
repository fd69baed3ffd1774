use indelible::{Hooks, prelude::*};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    hooks(self(hold_txt)),
)]
struct Helper;

impl Hooks for Helper {}

fn main() {}
