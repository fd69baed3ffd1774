//! The command and `import` against what others wrote: recorded traffic of the real API, and the official
//! Python SDK. Run this with `.ci/cli`.

#[path = "../cli/command.rs"]
mod command;
mod importing;

use std::process::Command;
use std::{env, fs};

use command::{Server, edits};
use indelible::sim::{Answer, RateLimit, Simulator};
use serde_json::{Value, json};

/// Recordings with a true edit that the API did not object to, because the model has no
/// prefix check, the account is exempt, or no thinking was sent.
const TOLERATED: [(&str, &str); 4] = [
    ("text-plain-document-anthropic", "2<1 message_changed messages.0.content.0"),
    ("on-binding-models-claude-o-0967d3", "2<1 system_changed system"),
    ("replays-a-stale-thinking-block-on-a-legacy-account", "2<1 system_changed system"),
    ("nockfixtures-toolrunner", "10<9 tool_removed tools.0"),
];

#[test]
fn check_finds_what_the_api_objected_to_and_raises_no_false_alarm() {
    let folder = env::var("RECORDINGS").expect("RECORDINGS names a folder");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    let (mut objected, mut clean) = (0, 0);
    for path in paths {
        let name = path.file_name().unwrap().to_string_lossy();
        let recording: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        let mut exchanges = recording["exchanges"].as_array().unwrap().clone();
        exchanges.retain(|exchange| exchange["request"]["messages"].is_array());
        let bodies: Vec<_> = exchanges.iter().map(|it| it["request"].clone()).collect();
        if bodies.is_empty() {
            continue;
        }
        let found = edits(&bodies);
        if let Some(index) = exchanges.iter().position(objects) {
            let answer = exchanges[index]["body"].as_str().unwrap();
            let kind =
                if answer.contains("The `tools` list differs") { "tool_" } else { "system_" };
            let expected = format!("{}<{index} {kind}", index + 1);
            assert!(
                matches!(&found[..], [only] if only.starts_with(&expected)),
                "{name}: {found:?}"
            );
            println!("objected   {name}: {found:?}");
            objected += 1;
        } else if let Some((_, edit)) = TOLERATED.iter().find(|(part, _)| name.contains(part)) {
            assert_eq!(found, [*edit], "{name}");
            println!("tolerated  {name}: {found:?}");
        } else {
            assert!(found.is_empty(), "{name}: {found:?}");
            clean += 1;
        }
    }
    println!("{objected} objected to and found, {clean} without an edit");
    assert!(objected > 0 && clean > 0);
}

#[test]
fn check_finds_the_edits_of_stock_helpers_of_other_frameworks() {
    let folder = env::var("CAPTURES").expect("CAPTURES names a folder");
    for (name, expected) in [("vercel-prune", "3<2 "), ("langchain-summary", "5<3 ")] {
        let capture = fs::read_to_string(format!("{folder}/{name}.jsonl")).unwrap();
        let found = edits(&capture.lines().collect::<Vec<_>>());
        println!("{name}: {found:?}");
        assert!(found.first().is_some_and(|first| first.starts_with(expected)), "{found:?}");
    }
}

/// Whether the API rejected the request, or dropped thinking, for its prefix.
fn objects(exchange: &Value) -> bool {
    let answer = exchange["body"].as_str().unwrap();
    answer.contains("bound to a different conversation")
        || answer.contains("prefix_binding_mismatch")
}

/// Runs a program that uses the SDK against `url`, and returns the JSON that it prints.
fn python(program: &str, url: &str) -> Value {
    let python = env::var("PYTHON_SDK").expect("PYTHON_SDK names a Python with the SDK");
    let output = Command::new(python).env_clear().args(["-c", program, url]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn the_python_sdk_completes_a_tool_loop_and_is_refused_an_edit() {
    let mut server = Server::start(&[]);
    let seen = python(include_str!("loop.py"), &server.url);

    let answer = "Simulated answer. `stock` returned: 3 of example";
    assert_eq!(seen["answers"], json!([answer, answer, answer]));
    assert_eq!(seen["status"], 400);
    let message = seen["message"].as_str().unwrap();
    assert!(message.contains("The block is bound to a different conversation"), "{message}");

    assert!(seen["counts"][0].as_u64() > Some(0) && seen["counts"][0] == seen["counts"][1]);
    let models = seen["models"].as_array().unwrap();
    assert!(models.len() > 14 && models[0] == "claude-opus-5-6", "{models:?}");
    assert_eq!(seen["model"], 200_000);

    let bodies = seen["bodies"].as_array().unwrap();
    let log: Vec<_> = bodies.iter().map(|_| server.line()).collect();
    let (last, others) = log.split_last().unwrap();
    assert!(others.iter().all(|line| line.contains(" 200 ")), "{log:#?}");
    assert!(last.contains(" 400 MISMATCH "), "{log:#?}");
    assert_eq!(edits(bodies), ["7<6 system_changed system"]);
}

#[test]
fn the_python_sdk_uses_batches_and_meets_a_rate_limit() {
    let sim = Simulator::with(|request| Answer::text(request.user_text()));
    sim.rate_limit(RateLimit::new().requests(1)).expect_rejections(1);
    let expected = json!({
        "statuses": ["in_progress", "ended", "ended"],
        "counts": [3, 2, 1],
        "hours": 24.0,
        "results": { "a": "One. batch", "bad": "invalid_request_error", "c": "Three. batch" },
        "newest_first": true,
        "deleted": true,
        "remaining": "0",
        "must_wait": true,
    });
    assert_eq!(python(include_str!("batches.py"), &sim.url()), expected);
}
