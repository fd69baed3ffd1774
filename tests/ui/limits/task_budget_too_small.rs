use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    task_budget = 19_999,
)]
struct Helper;

fn main() {}
