use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    max_parallel_calls = 0,
)]
struct Helper;

fn main() {}
