use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    on_mismatch = dropblock,
)]
struct Helper;

fn main() {}
