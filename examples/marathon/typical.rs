//! The day through a hand-written harness, which builds each request from its current mode.
//!
//! It is a careful one. It caches, keeps its thinking blocks, leaves old reminders where they are,
//! and compacts and falls back as ours does. Its prefix changes only when the mode does.

use std::collections::HashSet;
use std::time::Duration;

use indelible::BoxError;
use serde_json::{Value, json};

use crate::job::{self, Phase};
use crate::tally::Lost;

const BETAS: &str =
    "thinking-binding-controls-2026-08-01,server-side-fallback-2026-07-01,compact-2026-09-04";

struct Harness {
    http: reqwest::Client,
    url: String,
    phase: Phase,
    messages: Vec<Value>,
    /// The size of the context, in tokens, as of the last reply.
    context: u64,
    /// The signatures of the dropped blocks, so that each counts once.
    dropped: HashSet<String>,
    lost: Lost,
}

pub async fn run(base_url: &str) -> Result<Lost, BoxError> {
    let mut harness = Harness {
        http: reqwest::Client::builder().no_proxy().build()?,
        url: format!("{base_url}/v1/messages"),
        phase: Phase::Plan,
        messages: Vec::new(),
        context: 0,
        dropped: HashSet::new(),
        lost: Lost::default(),
    };
    for turn in job::turns() {
        harness.phase = turn.phase;
        harness.ask(vec![text(&turn.request), text(&turn.reminder)]).await?;
    }
    Ok(harness.lost)
}

impl Harness {
    /// The edit: `system`, `tools` and the effort follow the mode.
    fn request(&self) -> Value {
        let read = tool("read_file", "Reads a file of the service.", &["path"]);
        let write = tool("write_file", "Replaces a file of the service.", &["path", "text"]);
        let (instruction, tools, effort) = match self.phase {
            Phase::Plan => (job::PLAN, vec![read], "high"),
            Phase::Edit => (job::EDIT, vec![read, write], "low"),
        };
        let (system, cache) =
            (format!("{}\n\n{instruction}", job::SYSTEM), json!({"type": "ephemeral"}));
        json!({
            "model": "claude-fable-5-1",
            "max_tokens": 16_000,
            "system": [{"type": "text", "text": system, "cache_control": cache}],
            "tools": tools,
            "output_config": {"effort": effort},
            "thinking": {
                "type": "adaptive",
                "block_binding": {"prefix_mismatch_behavior": "drop_block"},
            },
            "cache_control": cache,
            "messages": self.messages,
        })
    }

    async fn ask(&mut self, mut input: Vec<Value>) -> Result<(), BoxError> {
        loop {
            self.messages.push(json!({"role": "user", "content": input}));
            if self.context >= job::COMPACT_AT.into() {
                self.compact().await?;
            }
            let reply = self.send("fallbacks", json!([{"model": "claude-opus-5"}])).await?;
            self.messages.push(json!({"role": "assistant", "content": reply["content"]}));

            let calls = items(&reply["content"]).filter(|block| block["type"] == "tool_use");
            input = calls.map(run_tool).collect();
            if input.is_empty() {
                return Ok(());
            }
            if self.phase == Phase::Edit {
                input.push(text(job::TIDY));
            }
        }
    }

    async fn compact(&mut self) -> Result<(), BoxError> {
        let summary = self.send("compaction", json!({"type": "summarize"})).await?;
        self.messages = vec![
            json!({"role": "assistant", "content": summary["content"]}),
            json!({"role": "user", "content": [text("Continue.")]}),
        ];
        Ok(())
    }

    /// Sends the conversation with one more field, and retries an overload.
    async fn send(&mut self, field: &str, value: Value) -> Result<Value, BoxError> {
        let mut body = self.request();
        body[field] = value;
        for _ in 0..3 {
            let request = (self.http.post(&self.url).bearer_auth("sk-ant-simulated"))
                .header("anthropic-version", "2023-06-01")
                .header("anthropic-beta", BETAS)
                .header("content-type", "application/json");
            let response = request.body(body.to_string()).send().await?;
            match response.status().as_u16() {
                200 => {
                    let reply = serde_json::from_str(&response.text().await?)?;
                    self.note(&reply);
                    return Ok(reply);
                }
                529 => tokio::time::sleep(Duration::from_millis(1)).await,
                _ => return Err(response.text().await?.into()),
            }
        }
        Err("the API stays overloaded".into())
    }

    fn note(&mut self, reply: &Value) {
        let kinds = ["input", "cache_read_input", "cache_creation_input", "output"];
        let tokens = kinds.map(|kind| reply["usage"][format!("{kind}_tokens")].as_u64());
        self.context = tokens.into_iter().flatten().sum();

        for change in items(&reply["input_transformations"]) {
            if let Some(signature) = self.signature_at(string(&change["path"]))
                && self.dropped.insert(signature)
            {
                self.lost.count(string(&change["reason"]));
            }
        }
    }

    /// `path` is such as `messages.1.content.0`.
    fn signature_at(&self, path: &str) -> Option<String> {
        let mut numbers = path.split('.').filter_map(|part| part.parse::<usize>().ok());
        let block = &self.messages.get(numbers.next()?)?["content"][numbers.next()?];
        Some(block["signature"].as_str()?.to_owned())
    }
}

fn run_tool(call: &Value) -> Value {
    let argument = |name: &str| string(&call["input"][name]);
    let result = match string(&call["name"]) {
        "write_file" => job::write_file(argument("path"), argument("text")),
        _ => job::read_file(argument("path")),
    };
    json!({"type": "tool_result", "tool_use_id": call["id"], "content": result})
}

fn tool(name: &str, description: &str, parameters: &[&str]) -> Value {
    let properties = Value::from_iter(parameters.iter().map(|it| (*it, json!({"type": "string"}))));
    let schema = json!({"type": "object", "properties": properties, "required": parameters});
    json!({"name": name, "description": description, "input_schema": schema})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
