//! Four published MCP servers in one session, on each platform.

use std::path::Path;
use std::process::Command;

use indelible::FileStore;
use indelible::mcp::Mcp;
use indelible::prelude::*;
use indelible::sim::{Answer, Platform, Simulator};
use serde_json::json;
use tokio::time::timeout;

use crate::harness::{PATIENCE, node_server, python_server, setting};

#[agent(
    model = "claude-opus-5-5",
    system = "You look after a repository.",
    tools(dynamic(self.files), dynamic(self.memory), dynamic(self.git), dynamic(self.time)),
)]
#[derive(Clone)]
struct Keeper {
    files: Mcp,
    memory: Mcp,
    git: Mcp,
    time: Mcp,
}

async fn keeper(folder: &Path) -> Keeper {
    assert!(Command::new("git").args(["init", "--quiet"]).arg(folder).status().unwrap().success());
    let path = folder.to_str().unwrap();
    let node = |name| Mcp::command(setting("NODE"), [&node_server(name), path]).quiet();
    let memory = node("memory").env("MEMORY_FILE_PATH", folder.join("memory.jsonl"));
    Keeper {
        files: node("filesystem").connect().await.unwrap(),
        memory: memory.connect().await.unwrap(),
        git: python_server("git", &["--repository", path]).await,
        time: python_server("time", &["--local-timezone", "UTC"]).await,
    }
}

/// Runs a turn with these calls on a session of its own, and returns their results.
async fn run(agent: &Keeper, sim: &Simulator, store: &FileStore, calls: &[Answer]) -> Vec<String> {
    sim.push(calls.iter().cloned().reduce(Answer::and).unwrap()).push(Answer::text("Done."));
    let mut chat = agent.clone().open(&sim.client(), store, "a").await.unwrap();
    let mut events = chat.ask("Go on.").stream();
    while let Some(event) = timeout(PATIENCE, events.next()).await.unwrap() {
        let event = event.unwrap();
        assert!(!matches!(event, Event::ToolUnavailable { .. }), "{event:?}");
    }
    drop(events);
    chat.close().await.unwrap();
    let request = sim.requests().pop().unwrap();
    let mark = |is_error| if is_error { "error: " } else { "" };
    request.tool_results().iter().map(|it| [mark(it.is_error()), it.text()].concat()).collect()
}

#[tokio::test]
async fn all_their_tools_are_taken_and_run_on_every_platform() {
    let folder = tempfile::tempdir().unwrap();
    let agent = keeper(folder.path()).await;
    for &platform in Platform::ALL {
        let (sim, sessions) = (Simulator::start([]), tempfile::tempdir().unwrap());
        let store = FileStore::new(sessions.path());
        sim.platform(platform);
        let name = format!("{platform:?}.txt");
        let path = folder.path().join(&name);
        let entity = json!({"name": name, "entityType": "file", "observations": ["It greets."]});
        let writes = [
            Answer::call("write_file", json!({"path": path, "content": "Grüße\n"})),
            Answer::call("create_entities", json!({"entities": [entity]})),
        ];
        run(&agent, &sim, &store, &writes).await;

        let noon =
            json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"});
        let reads = [
            Answer::call("read_text_file", json!({"path": path})),
            Answer::call("open_nodes", json!({"names": [name]})),
            Answer::call("git_status", json!({"repo_path": folder.path()})),
            Answer::call("convert_time", noon),
            Answer::call("convert_time", json!({"time": 7})),
        ];
        let results = run(&agent, &sim, &store, &reads).await;
        for (result, part) in results.iter().zip(["Grüße", "It greets.", &name, "21:00", "error: "])
        {
            assert!(result.contains(part), "{platform:?}: {result}");
        }
        let requests = sim.requests();
        assert!(results.len() == 5 && requests[0].offered().len() > 30);
        assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
    }
}
