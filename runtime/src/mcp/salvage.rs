//! Making the most of a message that rmcp cannot read. It would drop one in silence, and leave the
//! request waiting for ever.

use std::borrow::Cow;
use std::fmt::Display;

use rmcp::model::{
    ContentBlock, ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::json::{self, Object};

/// How many objects are looked at in one line.
const MAX_OBJECTS: usize = 32;

/// What to give rmcp for `text`, each on one line: its messages, repaired where needed, and an error
/// for a response that is beyond repair. Anything else, like the banner of a server, is left out.
///
/// `request` is the one that it must answer, if that is known.
pub(super) fn messages<'a>(text: &'a str, request: Option<&RequestId>) -> Vec<Cow<'a, str>> {
    let text = text.trim();
    if is_understood(text) && !text.contains('\n') {
        return vec![text.into()];
    }
    let failed = |text: &str, why: serde_json::Error| {
        let id = Object::of(text).raw("id").and_then(|id| serde_json::from_str(id).ok());
        unreadable(id.or(request.cloned()), &why)
    };
    let text = json::mend(text);
    let (mut rest, mut found, mut is_behind_output) = (&*text, Vec::new(), false);
    for _ in 0..MAX_OBJECTS {
        let Some((ahead, object)) = rest.find('{').map(|start| rest.split_at(start)) else { break };
        is_behind_output |= !matches!(ahead.trim(), "" | "[" | ",");
        let mut values = serde_json::Deserializer::from_str(object).into_iter::<Value>();
        match values.next() {
            Some(Ok(message)) => {
                let whole;
                (whole, rest) = object.split_at(values.byte_offset());
                // What stands behind other output may be a log's quotation of a message.
                let is_plausible = message["result"].is_object() || message["error"].is_object();
                if is_response(&message) && (is_plausible || !is_behind_output) {
                    found.push(response(message).unwrap_or_else(|why| failed(whole, why)));
                } else if message.get("method").is_some() && !is_behind_output {
                    found.push(message.to_string());
                }
            }
            Some(Err(why)) if begins_a_response(object) => {
                found.push(failed(object, why));
                break;
            }
            _ => (rest, is_behind_output) = (&object[1..], true),
        }
    }
    found.into_iter().map(Cow::from).collect()
}

/// An error for the request `id`. Without one, it is for every request that waits.
pub(super) fn failure(id: Option<RequestId>, why: &dyn Display) -> ServerJsonRpcMessage {
    let error = ErrorData::parse_error(format!("its answer cannot be read: {why}"), None);
    ServerJsonRpcMessage::error(error, id)
}

/// The same as a line.
pub(super) fn unreadable(id: Option<RequestId>, why: &dyn Display) -> String {
    json!(failure(id, why)).to_string()
}

/// Repairs a result that rmcp has read without recognising it.
pub(super) fn unrecognised(message: &mut ServerJsonRpcMessage) {
    if let JsonRpcMessage::Response(response) = message
        && let ServerResult::CustomResult(custom) = &mut response.result
    {
        repair_result(&mut custom.0);
        if let Ok(result) = ServerResult::deserialize(&custom.0) {
            response.result = result;
        }
    }
}

fn is_understood(text: &str) -> bool {
    match serde_json::from_str::<ServerJsonRpcMessage>(text) {
        // rmcp takes any result that fits nothing else for one of these.
        Ok(JsonRpcMessage::Response(it)) => {
            !matches!(it.result, ServerResult::CustomResult(_) | ServerResult::TaskAckResult(_))
        }
        Ok(JsonRpcMessage::Error(_)) => true,
        // Some servers repeat the method in their response.
        Ok(_) => !Object::of(text).members().any(|(key, _)| matches!(key, "result" | "error")),
        Err(_) => false,
    }
}

/// A server may also log JSON to its output.
fn is_response(message: &Value) -> bool {
    let has = |key| message.get(key).is_some();
    match has("result") || has("error") {
        true => has("jsonrpc") || message["id"].is_number(),
        false => has("jsonrpc") && has("id") && !has("method"),
    }
}

fn begins_a_response(text: &str) -> bool {
    let at = |key| text.find(key).unwrap_or(usize::MAX);
    let start: String = text.chars().filter(|c| !c.is_whitespace()).take(12).collect();
    let begins = |ways: [&str; 2]| ways.iter().any(|way| start.starts_with(way));
    begins([r#"{"result":{"#, r#"{"error":{"#])
        || begins([r#"{"jsonrpc""#, r#"{"id""#])
            && text.contains(r#""jsonrpc""#)
            && at(r#""result""#).min(at(r#""error""#)) <= at(r#""method""#)
}

fn response(mut message: Value) -> serde_json::Result<String> {
    let id = message["id"].take();
    let repaired = match message["error"].take() {
        Value::Null => {
            repair_result(&mut message["result"]);
            json!({ "jsonrpc": "2.0", "id": id, "result": message["result"].take() })
        }
        error => {
            let said = error.as_str().or(error["message"].as_str());
            let said = said.map_or_else(|| error.to_string(), str::to_owned);
            json!({ "jsonrpc": "2.0", "id": id, "error": ErrorData::internal_error(said, None) })
        }
    };
    ServerJsonRpcMessage::deserialize(&repaired).map(|_| repaired.to_string())
}

/// One bad tool or part does not cost the others.
fn repair_result(result: &mut Value) {
    if let Some(Value::Array(tools)) = result.get_mut("tools") {
        *tools = tools.iter().filter_map(tool).collect();
    } else if let Some(content) = result.get_mut("content") {
        *content = match content.take() {
            Value::Null => json!([]),
            Value::Array(parts) => parts.into_iter().map(part).collect(),
            only => json!([part(only)]),
        };
    }
}

/// A tool without a schema takes no arguments. One without a name cannot even be reported.
fn tool(listed: &Value) -> Option<Value> {
    let schema = match &listed["inputSchema"] {
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        Value::Null | Value::Bool(true) => json!({}),
        // How PHP writes an empty object.
        Value::Array(nothing) if nothing.is_empty() => json!({}),
        schema => schema.clone(),
    };
    Some(json!({
        "name": listed["name"].as_str()?,
        "title": listed["title"].as_str(),
        "description": listed["description"].as_str(),
        // The session reports a tool with this schema as unusable.
        "inputSchema": if schema.is_object() { schema } else { json!({ "type": "null" }) },
    }))
}

fn part(part: Value) -> Value {
    if ContentBlock::deserialize(&part).is_ok() {
        return part;
    }
    let text = match part.get("text").unwrap_or(&part) {
        Value::String(text) => text.clone(),
        _ if part.get("data").is_some() => "[A part was left out: it cannot be read.]".into(),
        other => other.to_string(),
    };
    json!({ "type": "text", "text": text })
}
