//! llama.cpp with a real model of 135 million parameters, which `chat.jinja` teaches one call.

use indelible::prelude::*;
use indelible::{BoxError, BoxFuture, Call, Content, DynamicTool, ErrorKind, FileStore};
use indelible::{Model, ToolSource};
use tokio::process::Command;

use crate::harness::{Server, setting};

const WINDOW: u32 = 1024;
const SMOL: Model = Model::compatible("smol").context_window(WINDOW);

/// The server, and a client without a key that never retries.
async fn start() -> (Server, Client) {
    let template = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/chat.jinja");
    let mut command = Command::new(setting("LLAMA_SERVER"));
    command.env_clear().args(["--model", &setting("LLAMA_MODEL"), "--offline"]);
    command.args(["--ctx-size", &WINDOW.to_string(), "--parallel", "1", "--threads", "2"]);
    command.args(["--temp", "0", "--jinja", "--chat-template-file", template]);
    let server = Server::start(&mut command, "/health").await;
    let client = Client::builder().base_url(format!("{}/v1", server.url)).max_retries(0);
    (server, client.build().unwrap())
}

/// Tells how many of an item are in stock.
#[tool]
async fn stock(item: &str) -> &'static str {
    if item == "bolts" { "73 in stock" } else { "8 in stock" }
}

#[agent(model = SMOL, system = "You mind a warehouse.", tools(stock), max_tokens = 60)]
struct Clerk;

#[tokio::test]
async fn a_tool_loop_goes_on_after_a_reopening_and_hits_the_prompt_cache() {
    let ((_server, client), folder) = (start().await, tempfile::tempdir().unwrap());
    let store = FileStore::new(folder.path());
    let mut chat = Clerk.open(&client, &store, "a").await.unwrap();
    assert_eq!(chat.ask("How many bolts?").await.unwrap().text(), "We have 73.");
    chat.close().await.unwrap();

    let mut chat = Clerk.resume(&client, &store, "a").await.unwrap();
    let reply = chat.ask("How many screws?").await.unwrap();
    assert_eq!(reply.text(), "We have 8.");
    let usage = reply.usage();
    assert!(usage.requests() == 2 && usage.cache_read() > 10 * usage.input(), "{usage:?}");
}

struct Shelf;

impl ToolSource for Shelf {
    fn list(&self) -> BoxFuture<'_, Result<Vec<DynamicTool>, BoxError>> {
        let schema = r#"{"properties": {"item": {"type": "string", "required": true}}}"#;
        Box::pin(async move { Ok(vec![DynamicTool::new("stock", "Counts an item.", schema)]) })
    }

    fn call<'a>(
        &'a self,
        _: &'a str,
        _: &'a str,
        _: &'a Call,
    ) -> BoxFuture<'a, Result<Content, BoxError>> {
        Box::pin(async { Ok("61 in stock".into()) })
    }
}

#[tokio::test]
async fn a_tool_that_is_found_at_run_time_is_called() {
    let (_server, client) = start().await;
    let agent = session! {
        model = SMOL,
        system = "You mind a warehouse.",
        with(shelf: Shelf = Shelf),
        tools(dynamic(self.shelf)),
        max_tokens = 60,
    };
    assert_eq!(agent.start(&client).ask("How many bolts?").await.unwrap().text(), "We have 61.");
}

/// About a hundred tokens.
fn delivery(number: u32) -> String {
    format!("Delivery {number} has {}and a broom. Just say OK.", "a box of red nails, ".repeat(15))
}

/// A model this small may ramble up to its output limit, which ends the turn and keeps the text.
fn went_through<T>(turn: Result<T, indelible::Error>) -> Result<(), ErrorKind> {
    match turn.map_err(|error| error.kind()) {
        Ok(_) | Err(ErrorKind::TokenLimit) => Ok(()),
        Err(kind) => Err(kind),
    }
}

#[tokio::test]
async fn a_full_context_is_too_large_and_compaction_gets_out() {
    let (_server, client) = start().await;
    let mut chat = session! { model = SMOL, system = "Be brief.", max_tokens = 60 }.start(&client);
    let mut outcome = Ok(());
    for number in 0..10 {
        outcome = outcome.and(went_through(chat.ask(delivery(number)).await));
    }
    assert_eq!(outcome, Err(ErrorKind::TooLarge));
    assert!(chat.compact().await.unwrap());
    went_through(chat.ask(delivery(20)).await).unwrap();
}

#[tokio::test]
async fn a_session_that_compacts_by_itself_outlasts_its_window() {
    let (_server, client) = start().await;
    let agent = session! { model = SMOL, system = "Be brief.", compact(client), max_tokens = 60 };
    let mut chat = agent.start(&client);
    for number in 0..16 {
        went_through(chat.ask(delivery(number)).await).unwrap();
    }
    assert!(chat.usage().compactions() >= 2);
}
