use indelible::prelude::*;

#[agent(model = "claude-opus-5-5", system = "You help.", modes(plan, edit))]
struct Helper;

fn run(chat: &mut Session<Helper>) {
    chat.enter(Helper::MODES.review);
}

fn main() {}
