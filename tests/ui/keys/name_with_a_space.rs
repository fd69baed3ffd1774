use indelible::prelude::*;

#[agent(name = "support desk", model = "claude-opus-5-5", system = "You help.")]
struct Support;

fn main() {}
