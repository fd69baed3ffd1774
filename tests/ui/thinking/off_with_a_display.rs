use indelible::agent;

#[agent(
    model = "claude-opus-5",
    system = "You help.",
    thinking(off, display = summarized),
)]
struct Helper;

fn main() {}
