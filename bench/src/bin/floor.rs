//! The least that any client must do: send the history, which it keeps as ready bytes and never
//! copies, and drain the reply without parsing it. With `copying`, each body is a copy.

use bytes::{Bytes, BytesMut};
use indelible_bench::*;
use serde_json::json;

const CLOSING: &[u8] = b"]}";

fn main() {
    let (url, rounds) = arguments();
    let copying = std::env::args().nth(3).as_deref() == Some("copying");
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let call = json!({"type": "tool_use", "id": "ID", "name": "read_file", "input": {"path": "src/xxxxxxxxxxxx.rs"}});
    let reply = json!({"role": "assistant", "content": [
        {"type": "thinking", "thinking": "", "signature": *SIGNATURE},
        {"type": "text", "text": TEXT_DELTA.repeat(TEXT_DELTAS)},
        call,
    ]});
    let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "ID", "content": *SOURCE}]});
    let round_trip = format!(",{reply},{result}");
    let round_trip: Vec<&str> = round_trip.split("ID").collect();
    let opening = format!(
        r#"{{"model":"{MODEL}","stream":true,"max_tokens":64000,"system":"{SYSTEM}","messages":[{{"role":"user","content":"{TASK}"}}"#
    );

    measure(async {
        let mut history = BytesMut::from(opening.as_str());
        for round in 1..=rounds + 1 {
            history.extend_from_slice(CLOSING);
            let body: Bytes = history.freeze();
            let sent = if copying { Bytes::copy_from_slice(&body) } else { body.clone() };
            let request = http.post(format!("{url}/v1/messages")).bearer_auth(&*KEY).body(sent);
            let mut response = request.send().await.unwrap().error_for_status().unwrap();
            while response.chunk().await.unwrap().is_some() {}
            history = body.try_into_mut().expect("the request has let go of its body");
            history.truncate(history.len() - CLOSING.len());
            history.extend_from_slice(round_trip.join(&call_id(round)).as_bytes());
        }
        rounds
    });
}
