use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    effort(high, allow(low)),
    modes(plan, edit(effort = max)),
)]
struct Helper;

fn main() {}
