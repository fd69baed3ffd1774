use indelible::{agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(Helper::clock),
)]
struct Helper;

impl Helper {
    /// Tells the time.
    #[tool]
    fn clock(&self) {}
}

fn main() {}
