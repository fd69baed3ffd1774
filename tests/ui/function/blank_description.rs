use indelible::{agent, tool};

const ABOUT: &str = "\n";

#[agent(model = "claude-opus-5-5", system = "You help.", tools(self.lookup))]
struct Helper;

impl Helper {
    #[tool(description = ABOUT)]
    fn lookup(&self) {}
}

fn main() {}
