//! The official Python SDK and this library send the same requests to the same loopback server.
//!
//! The SDK is given what this library sends to the Claude API, and makes each platform's URL,
//! headers and body from that by itself. Run this with `.ci/parity`.

#[path = "../platforms/aws.rs"]
mod aws;
#[path = "../platforms/front.rs"]
mod front;
#[path = "../platforms/server.rs"]
mod server;

use std::collections::BTreeMap;
use std::process::Stdio;

use indelible::prelude::*;
use indelible::sim::{Answer, Simulator};
use indelible::{ClientBuilder, Token};
use serde_json::{Value, json};
use server::{Seen, Server};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const KEY: &str = "dummy-key";
const SECRET: &str = "dummy/secret+key";
const FILE: [&str; 3] = ["Grüße \"1\"\\\r\n.txt", "Line one.\r\nLine two.", "text/plain"];

/// Tells how many of an item are in stock.
#[tool]
async fn stock(item: &str) -> String {
    format!("3 of {item}")
}

#[agent(model = "claude-opus-5-5", system = "You look after a warehouse.", tools(stock))]
#[derive(Clone)]
struct Opus;

#[agent(model = "claude-haiku-4-5", system = "Be brief.", tools(stock), thinking(budget = 2000))]
#[derive(Clone)]
struct Haiku;

/// One platform, as each side is told about it.
struct Case {
    ours: ClientBuilder,
    /// The SDK's class, its arguments, and the id that it needs for the model.
    client: &'static str,
    options: Value,
    model: &'static str,
    /// What follows the server's address in the base URL.
    path: &'static str,
    /// Members that the SDK has to be told to add to the body.
    extra_body: Value,
}

impl Case {
    fn new(ours: ClientBuilder, client: &'static str, options: Value) -> Self {
        Self { ours, client, options, model: "claude-opus-5-5", path: "", extra_body: json!({}) }
    }

    async fn compare(mut self, agent: impl Agent + Clone) {
        let (is_cloud, has_files) =
            (self.client != "Anthropic", matches!(self.client, "Anthropic" | "AnthropicFoundry"));
        let (_sim, plain) = warehouse().await;
        converse(agent.clone(), &Client::builder().base_url(plain.url()).build().unwrap()).await;
        let [message, count] = [plain.seen().remove(1), plain.last()].map(|seen| {
            let mut arguments = seen.json();
            arguments.as_object_mut().unwrap().retain(|key, _| !is_cloud || key != "diagnostics");
            arguments["model"] = self.model.into();
            arguments["extra_body"] = self.extra_body.clone();
            arguments["extra_headers"] = json!({ "anthropic-beta": seen.header("anthropic-beta") });
            if self.extra_body["anthropic_version"].is_string() {
                // The models that need the older version take no binding controls here either.
                arguments["thinking"].as_object_mut().unwrap().remove("block_binding");
                arguments["extra_headers"] = json!({});
            }
            arguments
        });

        let (_sim, server) = warehouse().await;
        let base_url = format!("{}{}", server.url(), self.path);
        let client = self.ours.base_url(&base_url).header("x-team", "a").build().unwrap();
        let mut read = converse(agent, &client).await;
        if has_files {
            read["file"] = client.upload(FILE[0], FILE[1]).await.unwrap().id().into();
        }
        let ours = server.seen();

        self.options["base_url"] = base_url.into();
        self.options["default_headers"] = json!({ "x-team": "a" });
        let job = json!({
            "client": self.client,
            "options": self.options,
            "message": message,
            "count": count,
            "file": has_files.then_some(FILE),
        });
        assert_eq!(sdk(&job).await, read);

        // The SDK repeats all but the first request of the tool loop.
        let theirs = server.seen().split_off(ours.len());
        assert_eq!(theirs.len(), if has_files { 3 } else { 2 });
        for (ours, theirs) in ours[1..].iter().zip(&theirs) {
            assert_eq!(ours.target, theirs.target);
            assert_eq!(headers(ours), headers(theirs), "{}", ours.target);
            assert_eq!(body(ours), body(theirs), "{}", ours.target);
        }
    }
}

async fn warehouse() -> (Simulator, Server) {
    let sim = Simulator::with(|request| match request.tool_results() {
        [] => Answer::call("stock", r#"{"item":"bolt"}"#),
        _ => Answer::text("Three are left."),
    });
    let server = front::of(&sim).await;
    (sim, server)
}

/// Makes three requests: the two of a tool loop, and a count.
async fn converse(agent: impl Agent, client: &Client) -> Value {
    let mut chat = agent.start(client);
    let reply = chat.ask("How many bolts – 螺栓 – are left?").await.unwrap();
    json!({ "text": reply.text(), "count": chat.count_tokens().await.unwrap(), "file": null })
}

async fn sdk(job: &Value) -> Value {
    let python = std::env::var_os("PYTHON_SDK").expect("`.ci/parity` sets PYTHON_SDK");
    let home = tempfile::tempdir().unwrap();
    let mut command = Command::new(python);
    command.args(["-c", include_str!("sdk.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    command.env_clear().env("HOME", home.path()).env("AWS_EC2_METADATA_DISABLED", "true");
    let mut child = command.env("PYTHONUTF8", "1").spawn().unwrap();
    child.stdin.take().unwrap().write_all(job.to_string().as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    assert!(output.status.success(), "the SDK failed");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// All headers but those about the connection and about the sender. A signature is verified and
/// then stands for its signer, since each side signs its own time and its own spelling of the body.
fn headers(seen: &Seen) -> BTreeMap<&str, String> {
    let own = ["accept-encoding", "connection", "content-length", "user-agent", "x-stainless-"];
    let names = seen.headers.keys().map(|name| name.as_str());
    let compared = names.filter(|name| !own.iter().any(|own| name.starts_with(own)));
    let value = |name| match (name, seen.header(name).unwrap()) {
        ("x-amz-date", _) => "the time".to_owned(),
        ("authorization", value) if value.starts_with("AWS4") => {
            aws::signer(seen, SECRET).expect("a valid signature")
        }
        (_, value) => without_boundary(seen, value),
    };
    compared.map(|name| (name, value(name))).collect()
}

fn body(seen: &Seen) -> Value {
    if seen.target.ends_with("/files") {
        without_boundary(seen, str::from_utf8(&seen.body).unwrap()).into()
    } else if seen.target.ends_with("/count-tokens") {
        let mut body = seen.json();
        body["input"]["invokeModel"]["body"] = front::counted(&body);
        body
    } else {
        seen.json()
    }
}

fn without_boundary(seen: &Seen, text: &str) -> String {
    match seen.header("content-type").unwrap().split_once("boundary=") {
        Some((_, boundary)) => text.replace(boundary, "BOUNDARY"),
        None => text.to_owned(),
    }
}

fn keyed() -> ClientBuilder {
    Client::builder().api_key(KEY)
}

fn with_token() -> ClientBuilder {
    Client::builder().token_provider(|| async { Ok(Token::new(KEY)) })
}

/// The same AWS credential for both sides: an access key, or else a bearer token.
fn aws_credential(signed: bool) -> (ClientBuilder, Value) {
    if !signed {
        return (keyed(), json!({ "aws_region": "eu-west-1", "api_key": KEY }));
    }
    let options = json!({
        "aws_region": "eu-west-1",
        "aws_access_key": "DUMMYID",
        "aws_secret_key": SECRET,
        "aws_session_token": "dummy-session",
    });
    (Client::builder().aws_keys("DUMMYID", SECRET, Some("dummy-session")), options)
}

fn runtime(signed: bool, model: &'static str) -> Case {
    let (ours, options) = aws_credential(signed);
    Case { model, ..Case::new(ours.bedrock("eu-west-1"), "AnthropicBedrock", options) }
}

#[tokio::test]
async fn the_claude_api_directly_and_under_a_path() {
    for path in ["", "/gateway/claude/"] {
        Case { path, ..Case::new(keyed(), "Anthropic", json!({ "api_key": KEY })) }
            .compare(Opus)
            .await;
    }
}

#[tokio::test]
async fn foundry_with_a_key_and_with_a_token() {
    for (ours, credential) in [(keyed(), "api_key"), (with_token(), "entra_token")] {
        let case = Case::new(ours.foundry("acme"), "AnthropicFoundry", json!({ credential: KEY }));
        Case { path: "/anthropic", ..case }.compare(Opus).await;
    }
}

#[tokio::test]
async fn vertex_with_a_current_and_a_dated_model() {
    let options = json!({ "project_id": "example.com:a", "region": "eu", "access_token": KEY });
    let ours = with_token().vertex("example.com:a", "eu");
    let case =
        || Case { path: "/v1", ..Case::new(ours.clone(), "AnthropicVertex", options.clone()) };
    case().compare(Opus).await;
    Case { model: "claude-haiku-4-5@20251001", ..case() }.compare(Haiku).await;
}

#[tokio::test]
async fn bedrock_mantle_signed_and_with_a_bearer_token() {
    for (ours, options) in [true, false].map(aws_credential) {
        let case = Case::new(ours.bedrock_mantle("eu-west-1"), "AnthropicBedrockMantle", options);
        Case { path: "/anthropic", model: "anthropic.claude-opus-5-5", ..case }.compare(Opus).await;
    }
}

#[tokio::test]
async fn bedrock_runtime_signed_and_with_a_bearer_token() {
    for signed in [true, false] {
        runtime(signed, "global.anthropic.claude-opus-5-5").compare(Opus).await;
    }
}

#[tokio::test]
async fn bedrock_runtime_with_an_arn() {
    let arn = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1;b@c d";
    let case = runtime(true, arn);
    Case { ours: case.ours.model_id("claude-opus-5-5", arn), ..case }.compare(Opus).await;
}

#[tokio::test]
async fn bedrock_runtime_with_an_older_model_and_a_thinking_budget() {
    let case = runtime(true, "global.anthropic.claude-haiku-4-5-20251001-v1:0");
    let extra_body = json!({ "anthropic_version": "bedrock-2023-05-31" });
    Case { extra_body, ..case }.compare(Haiku).await;
}
