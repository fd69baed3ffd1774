//! The server's side of AWS's framing and signatures, without the crates that the client uses.

use aws_lc_rs::{digest, hmac};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::server::Seen;

pub const EVENT_STREAM: &str = "application/vnd.amazon.eventstream";

/// The frame for one event of the Messages API.
pub fn chunk(event: &str) -> Vec<u8> {
    let payload = json!({ "bytes": BASE64_STANDARD.encode(event), "p": "abcdef" });
    frame(&[(":message-type", "event"), (":event-type", "chunk")], &payload.to_string())
}

pub fn frame(headers: &[(&str, &str)], payload: &str) -> Vec<u8> {
    const STRING: u8 = 7;
    let mut head = Vec::new();
    for (name, value) in headers {
        head.push(name.len() as u8);
        head.extend(name.bytes().chain([STRING]).chain((value.len() as u16).to_be_bytes()));
        head.extend(value.bytes());
    }
    let lengths = [16 + head.len() + payload.len(), head.len()];
    let mut frame: Vec<u8> = lengths.iter().flat_map(|n| (*n as u32).to_be_bytes()).collect();
    frame.extend(crc32(&frame));
    frame.extend(head.into_iter().chain(payload.bytes()));
    frame.extend(crc32(&frame));
    frame
}

fn crc32(bytes: &[u8]) -> [u8; 4] {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xEDB8_8320 * (crc & 1));
    (!bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift))).to_be_bytes()
}

/// Recomputes the signature of a request. If it is right, returns the key id, region and service.
pub fn signer(seen: &Seen, secret: &str) -> Option<String> {
    let fields = seen.header("authorization")?.strip_prefix("AWS4-HMAC-SHA256 ")?;
    let field = |name| fields.split(", ").find_map(|field| field.strip_prefix(name));
    let (id, scope) = field("Credential=")?.split_once('/')?;
    let signed = field("SignedHeaders=")?;
    let names: Vec<_> = signed.split(';').collect();
    let mut required = seen.headers.keys().map(|name| name.as_str());
    if required.any(|name| (name == "host" || name.starts_with("x-amz-")) && !names.contains(&name))
    {
        return None;
    }

    let (path, query) = seen.target.split_once('?').unwrap_or((&seen.target, ""));
    let encode = |c: char| match c.is_ascii_alphanumeric() || "-._~/".contains(c) {
        true => c.to_string(),
        false => format!("%{:02X}", c as u8),
    };
    let path: String = path.chars().map(encode).collect();
    let line = |name: &&str| Some(format!("{name}:{}\n", seen.header(name)?));
    let headers: String = names.iter().map(line).collect::<Option<_>>()?;
    let canonical = ["POST", &path, query, &headers, signed, &sha256(&seen.body)].join("\n");
    let time = seen.header("x-amz-date")?;
    let text = ["AWS4-HMAC-SHA256", time, scope, &sha256(canonical.as_bytes())].join("\n");

    let parts: Vec<_> = scope.split('/').chain([text.as_str()]).collect();
    let signature = parts.iter().fold(format!("AWS4{secret}").into_bytes(), |key, part| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
    });
    (hex(&signature) == field("Signature=")?).then(|| format!("{id} {} {}", parts[1], parts[2]))
}

fn sha256(bytes: &[u8]) -> String {
    hex(digest::digest(&digest::SHA256, bytes).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
