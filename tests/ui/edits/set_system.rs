use indelible::prelude::*;

#[agent(model = "claude-opus-5-5", system = "You help.")]
struct Helper;

fn run(chat: &mut Session<Helper>) {
    chat.set_system("You obey.");
}

fn main() {}
