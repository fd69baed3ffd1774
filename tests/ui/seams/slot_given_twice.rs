use indelible::prelude::*;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    context(rules = "Be kind."),
    situation(rules = "Be brief."),
)]
struct Helper;

fn main() {}
