use indelible::{agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(Self::clock),
)]
struct Helper<T>(T);

impl<T> Helper<T> {
    /// Tells the time.
    #[tool]
    fn clock(&self) {}
}

fn main() {}
