//! `indelible sim`.

use std::fs;

use indelible::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bodies::{body, user, with};
use crate::command::{Server, run};

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
struct Order {
    count: u8,
    size: Size,
    notes: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema, PartialEq)]
enum Size {
    Small,
    Large,
}

/// Places an order.
#[tool]
fn place(order: Order) -> String {
    format!("placed {order:?}")
}

/// Cancels an order.
#[tool]
fn cancel(id: u32) -> String {
    format!("cancelled {id}")
}

#[agent(
    model = "claude-fable-5-2",
    system = "You take orders.",
    tools(place, cancel(deferred)),
    threads
)]
struct Shop;

fn client(server: &Server) -> Client {
    Client::builder().base_url(&server.url).api_key("dummy").build().unwrap()
}

fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

async fn post(http: &reqwest::Client, server: &Server, body: &Value) -> (u16, Value) {
    let request = (http.post(format!("{}/v1/messages", server.url)))
        .header("x-api-key", "secret-key")
        .header("anthropic-version", "2023-06-01")
        .header("content-type", "application/json");
    let response = request.body(body.to_string()).send().await.unwrap();
    (response.status().as_u16(), serde_json::from_str(&response.text().await.unwrap()).unwrap())
}

#[tokio::test]
async fn an_agent_completes_its_turns_without_a_script() {
    let mut server = Server::start(&[]);
    let mut chat = Shop.start(&client(&server));
    let order = Order { count: 1, size: Size::Small, notes: vec!["example".into()] };
    let expected = format!("Simulated answer. `place` returned: placed {order:?}");
    assert_eq!(chat.ask("Hello.").await.unwrap().text(), expected);

    chat.offer(Shop::TOOLS.cancel);
    assert!(chat.ask("Now cancel it.").await.unwrap().text().ends_with("cancelled 1"));
    assert_eq!(chat.ask("Why?").no_tools().await.unwrap().text(), "Simulated answer to: Why?");
    assert_eq!(chat.ask("As JSON.").parse::<Order>().await.unwrap(), order);

    let line = server.line();
    assert!(line.starts_with("req_00000001 /v1/messages claude-fable-5-2 200 tool_use "), "{line}");
}

#[tokio::test]
async fn input_is_made_from_the_schema() {
    let (server, http) = (Server::start(&[]), http());
    let node = json!({"$ref": "#/$defs/node"});
    let cases = [
        (json!({"type": "integer", "minimum": 5}), json!(5)),
        (json!({"type": "integer", "exclusiveMaximum": 0}), json!(-1)),
        (json!({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}), json!(0.5)),
        (json!({"type": ["null", "boolean"]}), json!(true)),
        (json!({"type": "string", "maxLength": 4}), json!("exam")),
        (json!({"type": "string", "format": "date"}), json!("2026-01-01")),
        (json!({"anyOf": [{"type": "null"}, {"const": "x"}]}), json!("x")),
        (json!({"type": "array", "items": {"enum": [3]}, "minItems": 2}), json!([3, 3])),
        (node.clone(), json!({"next": null})),
        (json!({"$ref": "#/properties/it"}), json!(null)),
    ];
    let next = json!({"anyOf": [node, {"type": "null"}]});
    let defs =
        json!({"node": {"type": "object", "properties": {"next": next}, "required": ["next"]}});
    for (it, expected) in cases {
        let schema =
            json!({"type": "object", "properties": {"it": it}, "required": ["it"], "$defs": defs});
        let request = with(body([user("Go.")]), |b| b["tools"][0]["input_schema"] = schema);
        let (_, reply) = post(&http, &server, &request).await;
        assert_eq!(reply["content"][1]["input"], json!({"it": expected}), "{reply}");
    }
}

#[tokio::test]
async fn a_script_goes_first() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("script.jsonl");
    let script = r#"{"status": 529, "retry_after": 0}
        {"text": "Lost.", "cut_after": 2, "delay_ms": 1}
        {"calls": [{"name": "cancel", "input": {"id": 7}}], "text": "At once.", "thinking": "Hm."}
        {"text": "It is cancelled."}
        {"stop": "refusal"}"#;
    fs::write(&path, script).unwrap();
    let server = Server::start(&[&"--script", &path]);
    let agent = session! { model = "claude-fable-5-2", system = "You cancel.", tools(cancel) };
    let mut chat = agent.start(&client(&server));
    assert_eq!(chat.ask("Stop.").await.unwrap().text(), "It is cancelled.");
    assert!(chat.transcript().messages().any(|it| it.json().contains("cancelled 7")));
    assert!(chat.ask("Again.").await.unwrap_err().refusal().is_some());
    assert!(chat.ask("Please.").await.unwrap().text().ends_with("cancelled 1"));

    for (script, cause) in [
        (r#"{"txt": ""}"#, "unknown key `txt`"),
        (r#"{"status": 20}"#, "`status` takes an error status"),
        (r#"{"calls": [{"input": {}}]}"#, "a call has a `name`"),
    ] {
        fs::write(&path, format!("{{}}\n{script}")).unwrap();
        let output = run(&[&"sim", &"--script", &path], "");
        let expected = format!("script.jsonl:2: {cause}");
        assert!(output.code == 2 && output.stderr.contains(&expected), "{output:?}");
    }
}

#[tokio::test]
async fn mismatches_and_rejections_are_logged() {
    let (mut server, http) = (Server::start(&[&"--alias", &"house=claude-fable-5-2"]), http());
    let ask = |messages: &[Value], system: &str| json!({"model": "house", "max_tokens": 99, "system": system, "messages": messages});
    let (_, reply) = post(&http, &server, &ask(&[user("One?")], "Old.")).await;
    let reply = json!({"role": "assistant", "content": reply["content"]});
    let edited = ask(&[user("One?"), reply, user("Two?")], "New.");
    assert_eq!(post(&http, &server, &edited).await.0, 400);
    assert_eq!(post(&http, &server, &json!({"model": "\u{1b}[2J"})).await.0, 404);

    let log = [server.line(), server.line(), server.line()];
    assert!(log[0].contains(" house 200 end_turn input="), "{log:?}");
    assert!(log[1].contains(" 400 MISMATCH messages.1.content.0: The `system` prompt"), "{log:?}");
    let unknown = r"404 REJECTED model: \u{1b}[2J; to serve this id, start with --alias ID=MODEL";
    assert!(log[2].ends_with(unknown), "{log:?}");
    assert!(!log.concat().contains("secret-key"));
}

#[tokio::test]
async fn it_serves_on_while_nobody_reads_the_log() {
    let (server, http) = (Server::start(&[]), http());
    // More long lines than the pipe and the backlog hold.
    let request = json!({"model": "x".repeat(1000)});
    for _ in 0..1300 {
        assert_eq!(post(&http, &server, &request).await.0, 404);
    }
}

#[tokio::test]
async fn old_threads_are_forgotten_and_their_clients_recover() {
    let mut server = Server::start(&[]);
    let client = client(&server);
    let mut oldest = Shop.start(&client);
    oldest.ask("Hello.").no_tools().await.unwrap();
    for _ in 0..520 {
        Shop.start(&client).ask("Hello.").no_tools().await.unwrap();
    }
    oldest.ask("Again.").no_tools().await.unwrap();
    let line = std::iter::repeat_with(|| server.line()).nth(521).unwrap();
    assert!(line.contains("404 REJECTED No thread"), "{line}");
}

#[test]
fn a_port_in_use_and_an_unknown_model_are_refused() {
    let server = Server::start(&[]);
    let port = server.url.rsplit(':').next().unwrap();
    let cases = [
        (run(&[&"sim", &"--port", &port], ""), format!("cannot listen on 127.0.0.1:{port}")),
        (run(&[&"sim", &"--alias", &"a=b"], ""), "`b` is not a known model".into()),
    ];
    for (output, expected) in cases {
        assert!(output.code == 2 && output.stderr.contains(&expected), "{output:?}");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_it_with_the_totals() {
    let mut server = Server::start(&[]);
    let interrupt = format!("kill -INT {}", server.child.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert_eq!(server.line(), "0 requests, 0 rejected, 0 with a prefix mismatch");
    assert!(server.child.wait().unwrap().success());
}

#[tokio::test]
async fn a_harness_that_always_demands_a_call_gets_each_tool_once() {
    let (server, http) = (Server::start(&[]), http());
    let mut request = with(body([user("Go.")]), |it| it["model"] = "claude-haiku-4-5".into());
    request["tool_choice"] = json!({"type": "any"});
    let mut called = Vec::new();
    for _ in 0..3 {
        let (_, reply) = post(&http, &server, &request).await;
        let call = &reply["content"][0];
        called.push(call["name"].clone());
        let result = json!({"type": "tool_result", "tool_use_id": call["id"], "content": "Fine."});
        let messages = request["messages"].as_array_mut().unwrap();
        messages.push(json!({"role": "assistant", "content": reply["content"]}));
        messages.push(json!({"role": "user", "content": [result]}));
    }
    assert_eq!(called, [json!("read"), json!("list"), Value::Null]);
}

#[tokio::test]
async fn it_plays_the_platform_that_it_is_told_to() {
    let server = Server::start(&[&"--platform", &"bedrock"]);
    let bedrock = Client::builder().bedrock("us-east-1").base_url(&server.url).api_key("dummy");
    let reply = Shop.start(&bedrock.build().unwrap()).ask("Hello.").no_tools().await.unwrap();
    assert_eq!(reply.text(), "Simulated answer to: Hello.");
    assert_eq!(post(&http(), &server, &body([user("Go.")])).await.0, 404);
    assert!(run(&[&"sim", &"--platform", &"moon"], "").stderr.contains("no such platform"));
}
