//! The MCP client against the protocol's reference server, "everything".
//!
//! The server starts with an empty environment, and its tool that fetches URLs is filtered out.

use std::process::Stdio;

use indelible::mcp::Mcp;
use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::harness::{PATIENCE, node_server, setting};

const SLOW: &str = "trigger-long-running-operation";

#[agent(
    model = "claude-opus-5-5",
    system = "You try everything.",
    tools(dynamic(self.quick), dynamic(self.slow, timeout = "200ms")),
)]
struct Tester {
    quick: Mcp,
    slow: Mcp,
}

fn start(mcp: &Mcp, sim: &Simulator) -> Session<Tester> {
    let offline = mcp.filter(|name| name != "gzip-file-as-resource");
    let (quick, slow) = (offline.filter(|name| name != SLOW), offline.filter(|name| name == SLOW));
    Tester { quick, slow }.start(&sim.client())
}

#[tokio::test]
async fn a_session_over_standard_io() {
    let args = ["-i", &setting("NODE"), &node_server("everything"), "stdio"];
    let mcp = Mcp::command("env", args).quiet().connect().await.unwrap();
    tour(&mcp).await;
    mcp.close().await;
}

#[tokio::test]
async fn a_session_over_streamable_http() {
    let (_server, port) = listen(0).await;
    let mcp = Mcp::http(format!("http://127.0.0.1:{port}/mcp")).connect().await.unwrap();
    tour(&mcp).await;
    mcp.close().await;
}

/// This server answers a session that it does not know with 400, where the protocol says 404.
#[tokio::test]
async fn a_restart_of_the_http_server_costs_at_most_one_call() {
    let (mut first, port) = listen(0).await;
    let mcp = Mcp::http(format!("http://127.0.0.1:{port}/mcp")).connect().await.unwrap();
    first.kill().await.unwrap();
    let _second = listen(port).await;

    let sim = Simulator::start([echo("one"), echo("two"), Answer::text("Done.")]);
    timeout(PATIENCE, start(&mcp, &sim).ask("Echo twice.")).await.unwrap().unwrap();
    assert_eq!(sim.requests()[2].tool_results()[0].text(), "Echo: two");
}

async fn tour(mcp: &Mcp) {
    let calls = [
        echo("Grüße \"aus\"\nKöln"),
        Answer::call("get-sum", json!({"a": 1.5, "b": 2})),
        Answer::call("get-sum", json!({"a": "one"})),
        Answer::call("get-tiny-image", "{}"),
        Answer::call("get-structured-content", json!({"location": "Chicago"})),
        Answer::call("get-resource-reference", json!({"resourceType": "Blob", "resourceId": 2})),
        Answer::call("get-resource-links", json!({"count": 2})),
        Answer::call(SLOW, json!({"duration": 30, "steps": 1})),
    ];
    let all = calls.into_iter().reduce(Answer::and).unwrap();
    let sim = Simulator::start([all, echo("still there"), Answer::text("Done.")]);
    let mut chat = start(mcp, &sim);
    let mut events = chat.ask("Try them all.").stream();
    while let Some(event) = timeout(PATIENCE, events.next()).await.unwrap() {
        let event = event.unwrap();
        assert!(!matches!(event, Event::ToolUnavailable { .. }), "{event:?}");
    }

    let requests = sim.requests();
    assert!(requests[0].offered().len() >= 11, "{:?}", requests[0].offered());
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
    let [echo, sum, bad_sum, _, weather, blob, links, slow] = requests[1].tool_results() else {
        panic!("one result for each call");
    };
    assert_eq!(echo.text(), "Echo: Grüße \"aus\"\nKöln");
    assert!(sum.text().contains("3.5") && !sum.is_error(), "{sum:?}");
    assert!(bad_sum.is_error(), "{bad_sum:?}");
    assert!(requests[1].body().contains(r#""media_type":"image/png""#));
    // It comes as text and as structured content, and is passed on once.
    assert!(serde_json::from_str::<Value>(weather.text()).unwrap()["temperature"].is_number());
    assert!(blob.text().contains("Resource 2: This is a base64 blob"), "{blob:?}");
    assert_eq!(links.text().matches("[Link to the resource demo://").count(), 2, "{links:?}");
    assert!(slow.is_error() && slow.text().contains("timed out"), "{slow:?}");
    assert_eq!(requests[2].tool_results()[0].text(), "Echo: still there");
}

fn echo(message: &str) -> Answer {
    Answer::call("echo", json!({"message": message}))
}

/// Starts the server on this loopback port, or on a free one for 0.
async fn listen(port: u16) -> (Child, u16) {
    let loopback = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/loopback.cjs");
    let mut server = Command::new(setting("NODE"))
        .args(["--require", loopback, &node_server("everything"), "streamableHttp"])
        .env_clear()
        .env("PORT", port.to_string())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let port = loop {
        let line = lines.next_line().await.unwrap().expect("the server has exited");
        if let Some(port) = line.strip_prefix("port ") {
            break port.parse().unwrap();
        }
    };
    // It logs each request, and needs a reader for that.
    tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
    (server, port)
}
