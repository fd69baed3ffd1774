//! Indelible: `indelible URL ROUNDS [threads | SESSIONS]`. Every event is streamed and read.

use indelible::prelude::*;
use indelible_bench::*;

/// Reads a text file of the repository.
#[tool]
async fn read_file(path: &str) -> String {
    std::hint::black_box(path);
    SOURCE.clone()
}

#[agent(model = "claude-opus-5-5", system = SYSTEM, tools(read_file), max_rounds = 10_000)]
struct Plain;

#[agent(model = "claude-opus-5-5", system = SYSTEM, tools(read_file), max_rounds = 10_000, threads)]
struct Threaded;

fn main() {
    let (url, rounds) = arguments();
    let client = Client::builder().base_url(url).api_key(&*KEY).max_retries(0).build().unwrap();
    let variant = std::env::args().nth(3);
    match variant.as_deref() {
        None => measure(async { run(Plain.start(&client), rounds).await.1 }),
        Some("threads") => measure(async { run(Threaded.start(&client), rounds).await.1 }),
        // Reports the size of all transcripts, which are alive together.
        Some(sessions) => measure(async {
            let tasks = (0..sessions.parse().unwrap()).map(|_| run(Plain.start(&client), rounds));
            let chats = tokio::task::JoinSet::from_iter(tasks).join_all().await;
            let messages = chats.iter().flat_map(|(chat, _)| chat.transcript().messages());
            messages.map(|message| message.json().len()).sum()
        }),
    }
}

async fn run<A: Agent>(mut chat: Session<A>, rounds: usize) -> (Session<A>, usize) {
    let (mut events, mut calls) = (chat.ask(TASK).stream(), 0);
    while let Some(event) = events.next().await {
        match event.unwrap() {
            Event::ToolFinished { is_error: false, .. } => calls += 1,
            Event::Done(reply) => assert_eq!((reply.text(), calls), (FINAL_TEXT, rounds)),
            _ => {}
        }
    }
    drop(events);
    (chat, calls)
}
