use indelible::{agent, tool};

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(build(max_result_bytes = 0)),
)]
struct Helper;

/// Builds the project.
#[tool]
async fn build() {}

fn main() {}
