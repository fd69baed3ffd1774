use indelible::{Hooks, prelude::*};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    hooks(self, self),
)]
struct Helper;

impl Hooks for Helper {}

fn main() {}
