use indelible::prelude::*;

#[agent(model("claude-opus-5-5", allow("claude-sonnet-5-5" as quick)), system = "You help.")]
struct Helper;

fn run(chat: &mut Session<Helper>) {
    chat.set_model("claude-sonnet-5-5");
}

fn main() {}
