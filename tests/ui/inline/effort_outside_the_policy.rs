use indelible::prelude::*;

fn run(client: &Client) {
    let agent = session! { model = "claude-opus-5-5", system = "You help.", effort(low) };
    let mut chat = agent.start(client);
    chat.set_effort(chat.efforts().max);
}

fn main() {}
