use indelible::agent;

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(dynamic(self.plugins)),
)]
struct Helper {
    plugins: Vec<String>,
}

fn main() {}
