use indelible::agent;

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    compact(client, at = 200_000),
)]
struct Helper;

fn main() {}
