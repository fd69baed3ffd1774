use indelible::{Hooks, prelude::*};

struct Audit;

impl Hooks for Audit {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    hooks(Audit),
)]
struct Helper;

fn main() {}
