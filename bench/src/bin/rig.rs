//! rig's streaming agent loop.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use indelible_bench::*;
use rig::prelude::*;
use rig::providers::anthropic::AnthropicConfig;
use rig::tool::ToolExecutionError;

static CALLS: AtomicUsize = AtomicUsize::new(0);

#[rig::rig_tool(description = "Reads a text file of the repository.", required(path))]
async fn read_file(path: String) -> Result<String, ToolExecutionError> {
    std::hint::black_box(path);
    CALLS.fetch_add(1, Ordering::Relaxed);
    Ok(SOURCE.clone())
}

fn main() {
    let (url, rounds) = arguments();
    let model = AnthropicConfig::new(KEY.as_str()).with_base_url(url).client().completion(MODEL);
    let agent = AgentBuilder::new(model).preamble(SYSTEM).max_tokens(64_000).tool(ReadFile).build();
    measure(async {
        let mut events = agent.prompt(TASK).max_turns(rounds + 2).stream();
        while let Some(event) = events.next().await {
            event.unwrap();
        }
        CALLS.load(Ordering::Relaxed)
    });
}
