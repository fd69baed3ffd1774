use indelible::agent;

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    compact(signed),
)]
struct Helper;

fn main() {}
