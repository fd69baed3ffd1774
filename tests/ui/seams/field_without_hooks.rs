use indelible::prelude::*;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    hooks(self.audit),
)]
struct Helper {
    audit: String,
}

fn main() {}
