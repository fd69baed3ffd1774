use indelible::prelude::*;

/// Reads a file.
#[tool]
fn read() {}

#[agent(model = "claude-opus-5-5", system = "You help.", tools(read))]
struct Helper;

#[agent(model = "claude-opus-5-5", system = "You differ.", tools(read))]
struct Other;

fn run(chat: &mut Session<Helper>) {
    chat.offer(Other::TOOLS.read);
}

fn main() {}
