use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    with(user: u32 = 7),
)]
struct Helper;

fn main() {}
