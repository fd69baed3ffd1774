//! A server as a child process, which is this test program run again.

use std::time::Duration;

use indelible::ErrorKind;
use indelible::mcp::{Mcp, McpBuilder, Process};
use indelible::sim::Answer;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use super::Bench;
use super::fixture::{ERAS, Era, Fixture};
use crate::harness::{assert_grows, assert_has, call, patiently, results};

const TOOLS: &[&str] = &["await", "crash", "echo", "flood", "grow", "hang", "introspect", "refuse"];

/// The test runner's own lines reach the client too, as the banner of a careless server would.
#[tokio::test]
#[ignore = "the server that the other tests start"]
async fn child() {
    let Ok(role) = std::env::var("FIXTURE") else { return };
    println!();
    let mut input = BufReader::new(tokio::io::stdin());
    let mut first = String::new();
    input.read_line(&mut first).await.unwrap();
    let era = match &*role {
        "Discovery" => Era::Discovery,
        "Silent" => std::future::pending().await,
        "Impatient" if !first.contains(r#""initialize""#) => std::process::exit(1),
        _ => Era::Handshake,
    };
    let transport = (std::io::Cursor::new(first).chain(input), tokio::io::stdout());
    // The client hangs up if its first greeting does not fit.
    if let Ok(running) = rmcp::serve_server(Fixture::new(era, TOOLS), transport).await {
        running.waiting().await.unwrap();
    }
    std::process::exit(0);
}

fn command(role: &str) -> McpBuilder<Process> {
    crate::recorder::install();
    let args = ["mcp::process::child", "--exact", "--ignored", "--nocapture", "$HOME; 'two words'"];
    Mcp::command(std::env::current_exe().unwrap(), args).env("FIXTURE", role)
}

async fn introspect(bench: &mut Bench) -> Value {
    serde_json::from_str(&bench.run(call("introspect")).await).unwrap()
}

#[tokio::test]
async fn a_tool_that_is_announced_during_a_call_is_there_for_the_next_reply() {
    for era in ERAS {
        let mut bench = Bench::new(&command(&format!("{era:?}")).connect().await.unwrap());
        bench.sim.push(call("grow"));
        assert_eq!(bench.run(call("grown")).await, "grown {}", "{era:?}");
        assert_grows(&bench.sim);
    }
}

#[tokio::test]
async fn a_child_gets_its_arguments_as_they_are_and_hardly_any_of_our_variables() {
    let mcp = command("Discovery").envs([("GIVEN", "1")]).connect().await.unwrap();
    let child = introspect(&mut Bench::new(&mcp)).await;
    assert_eq!(child["args"][5], "$HOME; 'two words'");

    let has = |name: &str| child["variables"].as_array().unwrap().contains(&name.into());
    assert!(has("GIVEN") && has("PATH"));
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some() && !has("CARGO_MANIFEST_DIR"));
}

#[tokio::test]
async fn a_secret_from_its_environment_is_not_repeated_by_an_error() {
    let mcp = command("Discovery").env("TRACKER_TOKEN", "hunter-two").connect().await.unwrap();
    let result = Bench::new(&mcp).run(Answer::call("refuse", json!({"bad": "hunter-two"}))).await;
    assert_has(result, r#"{"bad":"[key]"}"#);
    assert!(!format!("{mcp:?}").contains("hunter"));
}

#[tokio::test]
async fn a_call_that_kills_the_server_is_not_repeated_and_a_new_server_takes_over() {
    for era in ERAS {
        let folder = tempfile::tempdir().unwrap();
        let builder = command(&format!("{era:?}")).current_dir(folder.path());
        let mut bench = Bench::new(&builder.connect().await.unwrap());
        let before = introspect(&mut bench).await;
        assert_has(bench.run(call("crash")).await, "outcome is unknown: the connection closed");
        assert_ne!(introspect(&mut bench).await["pid"], before["pid"]);
        assert_eq!(std::fs::read_to_string(folder.path().join("crashes")).unwrap(), "x");
        assert_grows(&bench.sim);
    }
}

#[tokio::test]
async fn an_error_or_an_oversized_result_costs_the_server_nothing() {
    let mut bench = Bench::new(&command("Handshake").connect().await.unwrap());
    let before = introspect(&mut bench).await;
    assert!(bench.run(call("refuse")).await.starts_with("error: The MCP server gave no result"));
    assert_has(bench.run(call("flood")).await, "more than 16777216 bytes");
    assert_eq!(introspect(&mut bench).await["pid"], before["pid"]);
}

#[tokio::test]
async fn calls_run_side_by_side_and_dropping_a_turn_cancels_them() {
    let entry = |entry| Answer::call("await", json!({"entry": entry}));
    for era in ERAS {
        let mcp = command(&format!("{era:?}")).connect().await.unwrap();
        let (mut hanging, mut watching) = (Bench::new(&mcp), Bench::new(&mcp));
        watching.run(entry("echo").and(call("echo"))).await;
        assert_eq!(results(&watching.sim), ["seen", "echo {}"]);

        hanging.sim.push(call("hang"));
        tokio::select! {
            outcome = patiently(hanging.chat.ask("Go.")) => panic!("{outcome:?}"),
            _ = watching.run(entry("hang")) => {}
        }
        assert_eq!(watching.run(entry("cancelled")).await, "seen");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_child_ends_on_close_and_when_the_last_clone_is_dropped() {
    let runs = |child: &Value| std::path::Path::new(&format!("/proc/{}", child["pid"])).exists();
    let mcp = command("Discovery").connect().await.unwrap();
    let mut bench = Bench::new(&mcp);
    let first = introspect(&mut bench).await;
    assert!(runs(&first));
    mcp.close().await;
    assert!(!runs(&first));

    let second = introspect(&mut bench).await;
    drop((mcp, bench));
    patiently(async {
        while runs(&second) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_server_that_exits_unless_it_is_greeted_the_old_way_works() {
    let mcp = command("Impatient").connect().await.unwrap();
    assert_eq!(Bench::new(&mcp).run(call("echo")).await, "echo {}");
}

#[tokio::test]
async fn a_program_that_is_missing_exits_or_stays_silent_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let this = std::env::current_exe().unwrap();
    for (builder, cause) in [
        (Mcp::command(folder.path().join("absent"), ["-v"]), "absent` could not be connected to"),
        (Mcp::command(this, ["--no-such-option"]).quiet(), "the connection closed"),
        (command("Silent").connect_timeout(Duration::from_millis(50)), "no answer within 50ms"),
    ] {
        let error = builder.connect().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Mcp);
        assert_has(error.to_string(), cause);
    }
}
