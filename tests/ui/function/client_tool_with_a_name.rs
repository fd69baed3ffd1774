use indelible::tool;

/// Runs a command.
#[tool(implements = indelible::ClientTool::BASH, name = "run")]
fn bash(_command: &str) {}

fn main() {}
