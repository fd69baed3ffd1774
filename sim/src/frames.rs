//! The binary event stream of Bedrock's runtime endpoint.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde_json::{Value, json};

pub(super) const CONTENT_TYPE: &str = "application/vnd.amazon.eventstream";

/// One frame for each of the server-sent `events`.
pub(super) fn of(events: &[u8]) -> Bytes {
    let events = String::from_utf8_lossy(events);
    let frames = events.split_terminator("\n\n").flat_map(|event| {
        let data = event.lines().filter_map(|line| line.strip_prefix("data: "));
        let data = data.collect::<Vec<_>>().join("\n");
        if event.starts_with("event: error\n") {
            return exception(&serde_json::from_str::<Value>(&data).unwrap_or_default()["error"]);
        }
        let payload = json!({"bytes": BASE64_STANDARD.encode(data)});
        frame([(":message-type", "event"), (":event-type", "chunk")], &payload)
    });
    frames.collect()
}

fn exception(error: &Value) -> Vec<u8> {
    let name = match error["type"].as_str() {
        Some("invalid_request_error") => "validationException",
        Some("rate_limit_error") => "throttlingException",
        Some("timeout_error") => "modelTimeoutException",
        Some("overloaded_error") => "serviceUnavailableException",
        _ => "internalServerException",
    };
    let payload = json!({"message": error["message"]});
    frame([(":message-type", "exception"), (":exception-type", name)], &payload)
}

/// Two lengths, the headers and the payload, with a checksum behind the lengths and one at the end.
fn frame(headers: [(&str, &str); 2], payload: &Value) -> Vec<u8> {
    const STRING: u8 = 7;

    let mut rest = Vec::new();
    for (name, value) in headers {
        let [high, low] = (value.len() as u16).to_be_bytes();
        let parts = [&[name.len() as u8], name.as_bytes(), &[STRING, high, low], value.as_bytes()];
        rest.extend(parts.concat());
    }
    let headers_length = rest.len() as u32;
    rest.extend(payload.to_string().into_bytes());
    let mut frame = [rest.len() as u32 + 16, headers_length].map(u32::to_be_bytes).concat();
    for part in [&rest[..], &[]] {
        frame.extend(crc32fast::hash(&frame).to_be_bytes());
        frame.extend(part);
    }
    frame
}
