//! Request bodies, as a harness in any language might send them.

use serde_json::{Value, json};

pub const NONE: [&str; 0] = [];

pub fn body(messages: impl IntoIterator<Item = Value>) -> Value {
    json!({
        "model": "claude-fable-5-2",
        "max_tokens": 1000,
        "system": "You keep the records.",
        "tools": [tool("read"), tool("list")],
        "messages": Value::from_iter(messages),
    })
}

pub fn tool(name: &str) -> Value {
    let schema =
        json!({"type": "object", "properties": {"page": {"type": "number", "minimum": 1}}});
    json!({"name": name, "description": "Does what it says.", "input_schema": schema})
}

pub fn deferred(name: &str) -> Value {
    with(tool(name), |tool| tool["defer_loading"] = true.into())
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn thinking(name: &str) -> Value {
    json!({"type": "thinking", "thinking": "Let me see.", "signature": format!("signature {name}")})
}

pub fn user(said: &str) -> Value {
    json!({"role": "user", "content": [text(said)]})
}

pub fn system(said: &str) -> Value {
    json!({"role": "system", "content": said})
}

/// A reply with thinking that is signed as `name`.
pub fn reply(name: &str, said: &str) -> Value {
    json!({"role": "assistant", "content": [thinking(name), text(said)]})
}

pub fn call(id: &str) -> Value {
    let call = json!({"type": "tool_use", "id": id, "name": "read", "input": {"page": 1}});
    json!({"role": "assistant", "content": [thinking(id), text(&format!("Reading {id}.")), call]})
}

pub fn result(id: &str) -> Value {
    let result = json!({"type": "tool_result", "tool_use_id": id, "content": "A long record."});
    json!({"role": "user", "content": [result]})
}

/// A question and this many rounds of tool calls, with ids that begin with `name`.
pub fn rounds(name: &str, count: usize) -> Value {
    let ids = (1..=count).map(|round| format!("{name}{round}"));
    let rounds = ids.flat_map(|id| [call(&id), result(&id)]);
    body([user("What do the records say?")].into_iter().chain(rounds))
}

pub fn with(mut value: Value, change: impl FnOnce(&mut Value)) -> Value {
    change(&mut value);
    value
}

pub fn list(value: &mut Value) -> &mut Vec<Value> {
    value.as_array_mut().unwrap()
}

pub fn without_thinking(mut body: Value) -> Value {
    for message in list(&mut body["messages"]) {
        if let Some(blocks) = message["content"].as_array_mut() {
            blocks.retain(|block| block["type"] != "thinking");
        }
    }
    body
}

/// A tool loop of four requests, the last of which is changed.
pub fn capture(change: impl FnOnce(&mut Value)) -> Vec<Value> {
    vec![rounds("a", 0), rounds("a", 1), rounds("a", 2), with(rounds("a", 3), change)]
}
