use indelible::prelude::*;

/// Reads.
#[tool]
fn read() {}

#[agent(
    model("claude-opus-5-5", allow("claude-haiku-4-5")),
    system = "You help.",
    tools(read, read(deferred) as reread),
)]
struct Helper;

fn main() {}
