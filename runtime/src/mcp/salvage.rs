//! Making the most of a message that rmcp cannot read. It would drop one in silence, and leave the
//! request waiting for ever.

use rmcp::model::{
    ContentBlock, ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::json::{self, Object};

/// What to give rmcp in place of `text`: the message repaired, or an error for the request that it
/// answers. `None` if it is fine as it is, or no message at all, like the banner of a server.
///
/// `request` is the one that it must answer, if that is known.
pub(super) fn message(text: &str, request: Option<&RequestId>) -> Option<String> {
    if serde_json::from_str(text).is_ok_and(|message| is_understood(&message)) {
        return None;
    }
    // Output without a line break may stand ahead of it.
    let (ahead, text) = text.split_at(text.find('{')?);
    let text = json::mend(text.trim_end());
    let why = match serde_json::from_str::<Value>(&text) {
        Ok(message) if message.get("method").is_some() => {
            return ahead.trim().is_empty().then(|| text.into_owned());
        }
        Ok(message) if !is_response(&message) => return None,
        Ok(message) => match response(message) {
            Ok(repaired) => return Some(repaired),
            Err(why) => why,
        },
        Err(why) if matches!(ahead.trim(), "" | "[") && begins_a_response(&text) => why,
        Err(_) => return None,
    };
    let id = Object::of(&text).raw("id").and_then(|id| serde_json::from_str(id).ok());
    Some(unreadable(id.or(request.cloned()), &why))
}

/// An error for the request `id`. Without one, it is for every request that waits.
pub(super) fn unreadable(id: Option<RequestId>, why: &dyn std::fmt::Display) -> String {
    let error = ErrorData::parse_error(format!("its answer cannot be read: {why}"), None);
    json!(ServerJsonRpcMessage::error(error, id)).to_string()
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

fn is_understood(message: &ServerJsonRpcMessage) -> bool {
    let JsonRpcMessage::Response(response) = message else { return true };
    // rmcp takes any result that fits nothing else for one of these.
    !matches!(response.result, ServerResult::CustomResult(_) | ServerResult::TaskAckResult(_))
}

/// A server may also log JSON to its output.
fn is_response(message: &Value) -> bool {
    let has = |key| message.get(key).is_some();
    has("jsonrpc") || message["id"].is_number() && has("result")
}

fn begins_a_response(text: &str) -> bool {
    let at = |key| text.find(key).unwrap_or(usize::MAX);
    let outcome = at(r#""result""#).min(at(r#""error""#));
    (text.contains(r#""jsonrpc""#) || outcome == 1) && outcome <= at(r#""method""#)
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
