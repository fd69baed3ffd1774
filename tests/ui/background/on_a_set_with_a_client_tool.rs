use indelible::{ClientTool, agent, tool, toolset};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(self.shell.*(background)),
)]
struct Helper {
    shell: Shell,
}

struct Shell;

#[toolset]
impl Shell {
    /// Runs a command.
    #[tool(implements = ClientTool::BASH)]
    fn bash(&self, _command: &str) {}
}

fn main() {}
