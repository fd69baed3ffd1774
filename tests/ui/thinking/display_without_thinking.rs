use indelible::agent;

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    thinking(display = summarized),
)]
struct Helper;

fn main() {}
