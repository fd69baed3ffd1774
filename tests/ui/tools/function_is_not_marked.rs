use indelible::agent;

fn clock() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(clock),
)]
struct Helper;

fn main() {}
