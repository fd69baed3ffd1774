use indelible::{agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.clock),
)]
struct Helper;

trait Watch {
    fn clock(&self);
}

// rustc adds an error for the generated method.
impl Watch for Helper {
    /// Tells the time.
    #[tool]
    fn clock(&self) {}
}

fn main() {}
