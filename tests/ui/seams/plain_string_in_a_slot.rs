use indelible::prelude::*;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    context(handbook = &self.handbook),
)]
struct Helper {
    handbook: String,
}

fn main() {}
