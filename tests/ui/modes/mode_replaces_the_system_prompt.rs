use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    modes(plan(system = "You plan.")),
)]
struct Helper;

fn main() {}
