//! A streaming tool loop on misanthropic.

use std::pin::pin;

use futures_util::StreamExt;
use indelible_bench::*;
use misanthropic::prompt::message::{Content, Role, UserMessage};
use misanthropic::stream::{Event, FilterExt};
use misanthropic::tool::{Tool, tool};
use misanthropic::{Client, Prompt};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct ReadFile {
    path: String,
}

struct Repository;

#[tool]
impl Repository {
    /// Reads a text file of the repository.
    #[method]
    async fn read_file(&mut self, arguments: ReadFile) -> Result<Content, Content> {
        std::hint::black_box(arguments.path);
        Ok(SOURCE.clone().into())
    }
}

fn main() {
    let (url, _) = arguments();
    let client = Client::new(KEY.clone()).unwrap().base_url(url).unwrap();
    measure(async {
        let (mut repository, mut calls) = (Repository, 0);
        let mut prompt = Prompt::default().system(SYSTEM).add_message((Role::User, TASK)).unwrap();
        let mut name = String::new();
        for definition in repository.definitions() {
            name = definition.name().to_string();
            prompt = prompt.add_tool(definition);
        }
        loop {
            let mut reply = None;
            let mut events = pin!(client.stream(&prompt).await.unwrap().with_message());
            while let Some(event) = events.next().await {
                if let Event::Message { message } = event.unwrap() {
                    reply = Some(message);
                }
            }
            let reply = reply.unwrap();
            let Some(mut call) = reply.tool_uses().next().cloned() else { return calls };
            prompt.push_message(reply).unwrap();
            // Its macro prefixes the tool's name, which the mock does not know.
            call.name = name.clone().into();
            let result = repository.call(call).await;
            prompt.push_message([result].into_iter().collect::<UserMessage>()).unwrap();
            calls += 1;
        }
    });
}
