use indelible::prelude::*;

#[agent(model = "claude-opus-5-5", system = "You help.", effort(high, allow(low, max)))]
struct Helper;

fn run(chat: &mut Session<Helper>) {
    chat.set_effort(Helper::EFFORT.medium);
}

fn main() {}
