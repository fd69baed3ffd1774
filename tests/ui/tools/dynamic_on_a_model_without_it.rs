use indelible::agent;

#[agent(
    model = "claude-sonnet-5",
    system = "You help.",
    tools(dynamic(self.plugins)),
)]
struct Helper {
    plugins: std::sync::Arc<dyn indelible::ToolSource>,
}

fn main() {}
