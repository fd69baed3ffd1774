use indelible::{agent, tool};

#[agent(model = "claude-opus-5-5", system = "You help.", tools(self.lookup))]
struct Helper;

impl Helper {
    /// Looks up an order.
    #[tool]
    fn lookup(self) {}
}

fn main() {}
