use indelible::prelude::*;

/// Reads a file.
#[tool]
fn read() {}

#[agent(model = "claude-opus-5-5", system = "You help.", tools(read))]
struct Helper;

fn run(chat: &mut Session<Helper>) {
    chat.offer(Helper::TOOLS.write);
}

fn main() {}
