use indelible::{agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.0.lokup),
)]
struct Helper(Shop);

struct Shop;

impl Shop {
    /// Looks up an order.
    #[tool]
    fn lookup(&self) {}
}

fn main() {}
