use indelible::{agent, tool};

struct Pool;

#[agent(model = "claude-opus-5-5", system = "You help.", tools(self.lookup))]
struct Helper;

impl Helper {
    /// Looks up an order.
    #[tool]
    async fn lookup(&self, _order: u32, _pool: Pool) {}
}

fn main() {}
