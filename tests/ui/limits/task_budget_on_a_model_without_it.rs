use indelible::agent;

#[agent(
    model = "claude-sonnet-5",
    system = "You help.",
    task_budget = 20_000,
)]
struct Helper;

fn main() {}
