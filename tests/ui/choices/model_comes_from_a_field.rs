use indelible::prelude::*;

#[agent(
    model = self.model,
    system = "You help.",
)]
struct Helper {
    model: String,
}

fn main() {}
