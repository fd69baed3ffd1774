use indelible::agent;

#[agent(
    system = "You help.",
)]
struct Helper;

fn main() {}
