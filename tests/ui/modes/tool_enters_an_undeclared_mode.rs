use indelible::{agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(build(enters(edits))),
    modes(plan, edit),
)]
struct Helper;

/// Builds the project.
#[tool]
async fn build() {}

fn main() {}
