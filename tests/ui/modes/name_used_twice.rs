use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    modes(plan, edit, plan),
)]
struct Helper;

fn main() {}
