use indelible::{agent, tool};

#[agent(
    model = "claude-haiku-4-5",
    system = "You help.",
    tools(build(background)),
)]
struct Helper;

/// Builds the project.
#[tool]
async fn build() {}

fn main() {}
