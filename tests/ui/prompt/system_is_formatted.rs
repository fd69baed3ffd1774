use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = format!("Today is {}.", 25),
)]
struct Helper;

fn main() {}
