use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    compact(signed, client),
)]
struct Helper;

fn main() {}
