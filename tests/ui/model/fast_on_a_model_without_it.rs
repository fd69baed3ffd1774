use indelible::agent;

#[agent(
    model = "claude-fable-5-1",
    system = "You help.",
    fast(step_down),
)]
struct Helper;

fn main() {}
