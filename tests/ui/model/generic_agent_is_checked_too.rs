use indelible::agent;

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    fast,
)]
struct Helper<T>(T);

fn main() {}
