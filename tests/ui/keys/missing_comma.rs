use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    threads fast,
)]
struct Helper;

fn main() {}
