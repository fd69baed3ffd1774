use indelible::agent;

#[agent(
    model = "claude-opus-5",
    system = "You help.",
    thinking(off),
    on_mismatch = drop_block,
)]
struct Helper;

fn main() {}
