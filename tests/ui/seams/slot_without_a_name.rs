use indelible::prelude::*;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    context(&self.handbook),
)]
struct Helper {
    handbook: indelible::Instruction,
}

fn main() {}
