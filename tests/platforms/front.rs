//! Every platform's form of the API, translated for the simulator behind it.

use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use indelible::sim::Simulator;
use serde_json::{Value, json};

use crate::aws;
use crate::server::{Seen, Server, response};

pub const FILE_ID: &str = "file_011";

pub async fn of(sim: &Simulator) -> Server {
    let url = sim.url();
    Server::start(move |seen| answer(url.clone(), seen)).await
}

pub async fn answer(sim: String, seen: Seen) -> Response {
    let path = seen.target.split('?').next().unwrap();
    if path.ends_with("/v1/files") {
        let file = json!({ "type": "file", "id": FILE_ID }).to_string();
        response(200, &[("content-type", "application/json")], file)
    } else if let Some(call) = path.strip_prefix("/model/") {
        bedrock(&sim, call, seen.json()).await
    } else if let Some((_, call)) = path.split_once("/publishers/anthropic/models/") {
        let (model, method) = call.rsplit_once(':').unwrap();
        let (mut body, counting) = (seen.json(), model == "count-tokens");
        assert_eq!(method, if counting { "rawPredict" } else { "streamRawPredict" });
        let version = take(&mut body, "anthropic_version");
        if !counting {
            assert_eq!(body["model"], Value::Null);
            body["model"] = model.into();
        }
        let betas = seen.header("anthropic-beta");
        relay(forward(&sim, counting, version.as_str(), betas, body).await).await
    } else {
        let (version, betas) = (seen.header("anthropic-version"), seen.header("anthropic-beta"));
        let counting = path.ends_with("/v1/messages/count_tokens");
        assert!(counting || path.ends_with("/v1/messages"), "no such path: {path}");
        relay(forward(&sim, counting, version, betas, seen.json()).await).await
    }
}

/// The request inside one for Bedrock's `count-tokens`.
pub fn counted(body: &Value) -> Value {
    let encoded = body["input"]["invokeModel"]["body"].as_str().unwrap();
    serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

async fn bedrock(sim: &str, call: &str, mut body: Value) -> Response {
    let (model, method) = call.split_once('/').unwrap();
    let counting = method == "count-tokens";
    assert!(body["model"].is_null() && body["stream"].is_null());
    if counting {
        body = counted(&body);
        assert!(take(&mut body, "max_tokens").is_u64());
    } else {
        assert_eq!(method, "invoke-with-response-stream");
        body["stream"] = true.into();
    }
    body["model"] = model.into();
    let version = take(&mut body, "anthropic_version");
    let version = version.as_str().map(|version| match version {
        "bedrock-2023-05-31" => "2023-06-01",
        other => other,
    });
    let betas: Option<Vec<String>> =
        serde_json::from_value(take(&mut body, "anthropic_beta")).unwrap();
    let betas = betas.map(|betas| betas.join(","));
    let reply = forward(sim, counting, version, betas.as_deref(), body).await;
    if !reply.status().is_success() {
        return relay(reply).await;
    }
    let text = reply.text().await.unwrap();
    if counting {
        let count = &serde_json::from_str::<Value>(&text).unwrap()["input_tokens"];
        let body = json!({ "inputTokens": count }).to_string();
        return response(200, &[("content-type", "application/json")], body);
    }
    let events = text.lines().filter_map(|line| line.strip_prefix("data: "));
    let headers = [("content-type", aws::EVENT_STREAM), ("x-amzn-requestid", "aws-request-1")];
    response(200, &headers, events.flat_map(aws::chunk).collect::<Vec<u8>>())
}

async fn forward(
    sim: &str,
    counting: bool,
    version: Option<&str>,
    betas: Option<&str>,
    mut body: Value,
) -> reqwest::Response {
    // An id that names no Claude model stands for a deployment of Opus.
    let id = body["model"].as_str().unwrap();
    let id = id.find("claude-").map_or("claude-opus-5-5", |start| &id[start..]);
    body["model"] = id.split("-v1").next().unwrap().replace('@', "-").into();

    let path = if counting { "/count_tokens" } else { "" };
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let mut post = http.post(format!("{sim}/v1/messages{path}")).header("x-api-key", "front");
    for (name, value) in [("anthropic-version", version), ("anthropic-beta", betas)] {
        if let Some(value) = value {
            post = post.header(name, value);
        }
    }
    post.header("content-type", "application/json").body(body.to_string()).send().await.unwrap()
}

async fn relay(reply: reqwest::Response) -> Response {
    let content_type = reply.headers()["content-type"].to_str().unwrap().to_owned();
    let status = reply.status().as_u16();
    response(status, &[("content-type", &content_type)], reply.bytes().await.unwrap())
}

fn take(body: &mut Value, key: &str) -> Value {
    body.as_object_mut().unwrap().remove(key).unwrap_or_default()
}
