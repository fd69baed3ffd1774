use indelible::prelude::*;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    context(handbook = self.handbook.as_str()),
)]
struct Helper {
    handbook: String,
}

fn main() {}
