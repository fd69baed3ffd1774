//! Classifying what the API says when it fails, and what gateways and other servers make of that.

use serde_json::value::RawValue;

use crate::error::{Error, ErrorKind};
use crate::json::Object;

const EXCERPT_BYTES: usize = 200;

/// Failures that a status does not tell apart, by their type or their code.
const BY_NAME: &[(&str, ErrorKind)] = &[
    ("budget_exceeded", ErrorKind::Billing),
    ("context_length_exceeded", ErrorKind::TooLarge),
    ("exceed_context_size_error", ErrorKind::TooLarge),
    ("insufficient_quota", ErrorKind::Billing),
    ("organization_not_enrolled_in_beta", ErrorKind::Config),
    ("request_json_values_limit_exceeded", ErrorKind::TooLarge),
];

/// Bad requests that have no name of their own, by their words in lower case. A gateway may put
/// anything around these.
const BY_WORDS: &[(&str, ErrorKind)] = &[
    ("the block is bound to a different conversation", ErrorKind::PrefixMismatch),
    ("you have reached your specified", ErrorKind::Billing),
    ("credit balance is too low", ErrorKind::Billing),
    ("organization has been disabled", ErrorKind::Auth),
    ("must have data retention enabled", ErrorKind::Config),
    ("prompt is too long", ErrorKind::TooLarge),
    ("exceed context limit", ErrorKind::TooLarge),
    // Bedrock, vLLM, llama.cpp, and LiteLLM for any server behind it.
    ("input is too long", ErrorKind::TooLarge),
    ("maximum context length", ErrorKind::TooLarge),
    ("exceeds the available context size", ErrorKind::TooLarge),
    ("contextwindowexceedederror", ErrorKind::TooLarge),
];

/// The error in the body of a response with `status`, or in an `error` event if there is none.
pub(crate) fn api_error(status: Option<u16>, body: &str) -> Error {
    let envelope = Object::of(body);
    let details = envelope.object("error");
    // Clouds and gateways have envelopes of their own.
    let message = details.string("message").or_else(|| envelope.string("message"));
    let message = message
        .or_else(|| envelope.string("Message").or(envelope.string("error")))
        .unwrap_or_else(|| format!("the server sent {} in place of an API error", excerpt(body)));

    // What the API said counts for more than the status that a gateway has put on it.
    let quoted = quoted_error(&message).map(|quoted| Object::of(quoted).object("error"));
    let said = quoted.as_ref().unwrap_or(&details);
    let (api_type, code) = (said.string("type"), said.object("details").string("error_code"));
    let by_type = api_type.as_deref().and_then(status_of);
    // Other providers call a wrong key or a rate limit an invalid request.
    let is_vague = by_type == Some(400) && matches!(status, Some(401..=404 | 429));
    let inner = by_type.filter(|_| quoted.is_some() && !is_vague);
    let like = inner.or(status).or(by_type).unwrap_or(500);

    let names = [code.clone(), api_type.clone(), said.string("code"), details.string("code")];
    let kind = by_name(names.iter().flatten()).unwrap_or_else(|| by_status(like, &message));
    let mut error = Error::new(kind, message);
    if kind == ErrorKind::Config {
        error = error.with_way_on(Some("nothing was lost: once that is put right, `proceed()`"));
    }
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

/// The API's whole error body, where a gateway's message holds it.
fn quoted_error(message: &str) -> Option<&str> {
    let start = [r#"{"type":"error""#, r#"{"error":{"#].iter().filter_map(|it| message.find(it));
    let rest = &message[start.min()?..];
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
    Some(values.next()?.ok()?.get())
}

fn status_of(api_type: &str) -> Option<u16> {
    Some(match api_type {
        "invalid_request_error" => 400,
        "authentication_error" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" => 429,
        "api_error" => 500,
        "timeout_error" => 504,
        "overloaded_error" => 529,
        _ => return None,
    })
}

fn by_name<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<ErrorKind> {
    names.find_map(|name| match name.ends_with("spend_limit_reached") {
        true => Some(ErrorKind::Billing),
        false => BY_NAME.iter().find(|(known, _)| known == name).map(|(_, kind)| *kind),
    })
}

fn by_status(status: u16, message: &str) -> ErrorKind {
    let by_words = || {
        let message = message.to_lowercase();
        BY_WORDS.iter().find(|(words, _)| message.contains(words)).map(|(_, kind)| *kind)
    };
    match status {
        400 | 422 => by_words().unwrap_or(ErrorKind::Rejected),
        401 | 403 | 407 => ErrorKind::Auth,
        402 => ErrorKind::Billing,
        404 => ErrorKind::NotFound,
        408 | 504 => ErrorKind::Timeout,
        413 => ErrorKind::TooLarge,
        429 => ErrorKind::RateLimit,
        // Some servers and gateways report a bad request as a failure of their own.
        500 => by_words().unwrap_or(ErrorKind::Server),
        409 | 501.. => ErrorKind::Server,
        _ => ErrorKind::Protocol,
    }
}
