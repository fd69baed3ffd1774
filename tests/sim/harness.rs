//! A hand-written client, of the kind that can make every mistake.

use indelible::sim::{Answer, Request, Simulator};
use serde_json::{Value, json};

pub const BINDING: &str = "thinking-binding-controls-2026-08-01";
pub const BETAS: [&str; 11] = [
    BINDING,
    "mid-conversation-system-clear-at-2026-08-21",
    "mid-conversation-output-config-2026-07-01",
    "inline-tools-2026-09-15",
    "thinking-display-updates-2026-08-18",
    "task-budgets-2026-03-13",
    "compact-2026-09-04",
    "compact-2026-01-12",
    "context-management-2025-06-27",
    "server-side-fallback-2026-07-01",
    "fallback-credit-2026-07-01",
];
pub const STALE: &str = "The block is bound to a different conversation";

/// A request under construction.
#[derive(Clone)]
pub struct Chat {
    pub body: Value,
    pub betas: Vec<&'static str>,
    http: reqwest::Client,
    url: String,
}

pub struct Response {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub text: String,
    pub json: Value,
}

/// A simulator that answers every request with "ok" and holds nothing against the client.
pub fn tolerant() -> Simulator {
    let sim = Simulator::with(|_| Answer::text("ok"));
    sim.lenient();
    sim
}

pub fn last(sim: &Simulator) -> Request {
    sim.requests().pop().unwrap()
}

pub fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

impl Chat {
    pub fn new(sim: &Simulator) -> Self {
        let body = json!({
            "model": "claude-fable-5-2",
            "max_tokens": 4096,
            "system": "Be brief.",
            "tools": [tool("read"), tool("write")],
            "messages": [user("Hello.")],
        });
        Self { body, betas: BETAS.into(), http: http(), url: sim.url() }
    }

    /// Sets these top-level fields, and removes those that are `null`.
    pub fn with(mut self, fields: Value) -> Self {
        for (key, value) in fields.as_object().unwrap() {
            match value {
                Value::Null => self.body.as_object_mut().unwrap().remove(key),
                _ => self.body.as_object_mut().unwrap().insert(key.clone(), value.clone()),
            };
        }
        self
    }

    pub fn without(mut self, beta: &str) -> Self {
        self.betas.retain(|name| !name.starts_with(beta));
        self
    }

    pub fn messages(&mut self) -> &mut Vec<Value> {
        self.body["messages"].as_array_mut().unwrap()
    }

    pub fn push(&mut self, message: Value) -> &mut Self {
        self.messages().push(message);
        self
    }

    pub fn post(&self, path: &str) -> reqwest::RequestBuilder {
        let request = self.http.post(format!("{}{path}", self.url)).bearer_auth("dummy");
        let request = request.header("anthropic-version", "2026-10-21");
        let request = request.header("content-type", "application/json");
        let request = request.body(self.body.to_string());
        match self.betas.is_empty() {
            true => request,
            false => request.header("anthropic-beta", self.betas.join(",")),
        }
    }

    pub async fn send(&self) -> Response {
        Response::of(self.post("/v1/messages?beta=true")).await
    }

    /// Sends, expects a reply, and appends it.
    pub async fn turn(&mut self) -> Value {
        let reply = self.send().await.ok();
        self.push(assistant(reply["content"].clone()));
        reply
    }

    pub async fn say(&mut self, text: &str) -> Value {
        self.push(user(text)).turn().await
    }
}

impl Response {
    pub async fn of(request: reqwest::RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json
    }

    pub fn error(&self) -> &str {
        self.json["error"]["message"].as_str().unwrap_or("(accepted)")
    }

    #[track_caller]
    pub fn rejected(&self, part: &str) {
        assert!(self.error().contains(part), "wanted `{part}`, got `{}`", self.error());
        assert_eq!(self.status, 400);
    }

    pub fn code(&self) -> &str {
        self.json["error"]["details"]["error_code"].as_str().unwrap_or(self.error())
    }

    pub fn events(&self) -> Vec<Value> {
        let data = self.text.lines().filter_map(|line| line.strip_prefix("data: "));
        data.map(|data| serde_json::from_str(data).unwrap()).collect()
    }

    /// The concatenation of this field of all deltas.
    pub fn deltas(&self, field: &str) -> String {
        self.events().iter().filter_map(|event| event["delta"][field].as_str()).collect()
    }
}

pub fn types(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["type"].as_str().unwrap()).collect()
}

pub fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

pub fn assistant(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}

pub fn system(content: impl Into<Value>) -> Value {
    json!({"role": "system", "content": content.into()})
}

pub fn reminder(content: impl Into<Value>) -> Value {
    json!({"role": "system", "clear_at": "next_user_message", "content": content.into()})
}

pub fn effort(level: &str) -> Value {
    json!({"role": "system", "content": [], "output_config": {"effort": level}})
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn call(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "read", "input": {}})
}

pub fn result(id: &str, content: impl Into<Value>) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": content.into()})
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "description": "A tool.", "input_schema": {"type": "object"}})
}

pub fn deferred(name: &str) -> Value {
    and(tool(name), "defer_loading", true)
}

pub fn change(kind: &str, name: &str) -> Value {
    json!({"type": format!("tool_{kind}"), "tool": {"type": "tool_reference", "name": name}})
}

pub fn define(definition: Value) -> Value {
    json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}})
}

pub fn marked(json: Value) -> Value {
    and(json, "cache_control", json!({"type": "ephemeral"}))
}

pub fn marked_1h(json: Value) -> Value {
    and(json, "cache_control", json!({"type": "ephemeral", "ttl": "1h"}))
}

pub fn and(mut json: Value, key: &str, value: impl Into<Value>) -> Value {
    json[key] = value.into();
    json
}

pub fn on_mismatch(behavior: &str) -> Value {
    let binding = json!({"prefix_mismatch_behavior": behavior});
    json!({"thinking": {"type": "adaptive", "block_binding": binding}})
}

/// Text of this many tokens.
pub fn filler(tokens: usize) -> String {
    "word".repeat(tokens)
}

/// The header of a GIF that is 1 px high and either 1 px or 4,000 px wide.
pub fn image(wide: bool) -> Value {
    let data = if wide { "R0lGODlhoA8BAAAAAAAAAAAA" } else { "R0lGODlhAQABAAAAAAAAAAAA" };
    json!({"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": data}})
}
