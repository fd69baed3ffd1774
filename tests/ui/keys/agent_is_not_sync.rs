use indelible::{agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.count),
)]
struct Helper(std::cell::Cell<u32>);

impl Helper {
    /// Counts.
    #[tool]
    fn count(&self) {}
}

fn main() {}
