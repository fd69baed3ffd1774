use indelible::agent;

#[agent(
    model = "claude-opus-5",
    system = "You help.",
    thinking(display = updates),
)]
struct Helper;

fn main() {}
