use indelible::{agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.0.__tool_clock),
)]
struct Helper(Watch);

struct Watch;

impl Watch {
    /// Tells the time.
    #[tool]
    fn clock(&self) {}
}

fn main() {}
