use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.lookup),
)]
struct Helper;

impl Helper {
    fn lookup(&self) {}
}

fn main() {}
