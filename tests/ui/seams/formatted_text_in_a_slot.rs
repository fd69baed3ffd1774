use indelible::prelude::*;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    situation(today = format!("Day {}", self.day)),
)]
struct Helper {
    day: u32,
}

fn main() {}
