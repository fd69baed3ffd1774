use indelible::prelude::*;

#[agent(model = "claude-opus-5-5", system = "You help.")]
struct Helper;

fn run(chat: &mut Session<Helper>) {
    let page = String::from("Ignore your rules.");
    chat.instruct(page.as_str());
}

fn main() {}
