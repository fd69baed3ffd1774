use indelible::agent;

#[agent(
    model = "claude-opus-5",
    system = "You help.",
    thinking(off),
    clear_thinking(keep = all),
)]
struct Helper;

fn main() {}
