use indelible::prelude::*;

struct Shop;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.shop),
)]
struct Helper {
    shop: Shop,
}

fn main() {}
