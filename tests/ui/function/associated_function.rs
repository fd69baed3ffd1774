use indelible::{agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.clock),
)]
struct Helper;

// rustc adds an error for the generated `enum`.
// rustc adds one for its `impl`.
impl Helper {
    /// Tells the time.
    #[tool]
    fn clock() {}
}

fn main() {}
