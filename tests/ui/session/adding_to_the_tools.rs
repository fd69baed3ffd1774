use indelible::prelude::*;

/// Reads a file.
#[tool]
fn read() {}

/// Writes a file.
#[tool]
fn write() {}

#[agent(model = "claude-opus-5-5", system = "You help.", tools(read))]
struct Helper;

fn run(chat: &mut Session<Helper>) {
    chat.tools().push(write);
}

fn main() {}
