//! Classifying what the API says when it fails.

use crate::error::{Error, ErrorKind};
use crate::json::Object;

const EXCERPT_BYTES: usize = 200;

/// The error in the body of a response with `status`, or in an `error` event if there is none.
pub(crate) fn api_error(status: Option<u16>, body: &str) -> Error {
    let envelope = Object::of(body);
    let details = envelope.object("error");
    let api_type = details.string("type");
    let code = details.object("details").string("error_code");
    // Clouds and gateways have envelopes of their own.
    let message = details.string("message").or_else(|| envelope.string("message"));
    let message = message
        .or_else(|| envelope.string("error"))
        .unwrap_or_else(|| format!("the server sent {} in place of an API error", excerpt(body)));

    let like = status.unwrap_or_else(|| status_of(api_type.as_deref().unwrap_or_default()));
    let mut error = Error::new(kind(like, code.as_deref().unwrap_or_default(), &message), message);
    (error.0.status, error.0.api_type, error.0.code) = (status, api_type, code);
    error.with_request_id(envelope.string("request_id").as_deref())
}

/// The start of a body, quoted, for a message.
pub(crate) fn excerpt(body: &str) -> String {
    let body = body.trim();
    let start = &body[..body.floor_char_boundary(EXCERPT_BYTES)];
    match start.len() {
        0 => "an empty body".into(),
        shown => format!("{start:?}{}", if shown < body.len() { "…" } else { "" }),
    }
}

fn status_of(api_type: &str) -> u16 {
    match api_type {
        "invalid_request_error" => 400,
        "authentication_error" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" => 429,
        "timeout_error" => 504,
        _ => 500,
    }
}

/// Three failures have no code of their own, and are told by the words that the API documents.
fn kind(status: u16, code: &str, message: &str) -> ErrorKind {
    match status {
        _ if code.ends_with("spend_limit_reached") => ErrorKind::Billing,
        400 if message.contains("The block is bound to a different conversation") => {
            ErrorKind::PrefixMismatch
        }
        400 if message.contains("prompt is too long") => ErrorKind::TooLarge,
        400 if message.starts_with("You have reached your specified") => ErrorKind::Billing,
        400 if code == "request_json_values_limit_exceeded" => ErrorKind::TooLarge,
        401 | 403 | 407 => ErrorKind::Auth,
        402 => ErrorKind::Billing,
        404 => ErrorKind::NotFound,
        408 | 504 => ErrorKind::Timeout,
        413 => ErrorKind::TooLarge,
        429 => ErrorKind::RateLimit,
        409 | 500.. => ErrorKind::Server,
        400 | 422 => ErrorKind::Rejected,
        _ => ErrorKind::Protocol,
    }
}
