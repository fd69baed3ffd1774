use indelible::prelude::*;

#[agent(model = "claude-opus-5-5", system = "You help.")]
struct Helper;

async fn run(chat: &mut Session<Helper>) {
    let first = chat.ask("One.");
    let second = chat.ask("Two.");
    let _ = (first.await, second.await);
}

fn main() {}
