use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.name.*),
)]
struct Helper {
    name: String,
}

fn main() {}
