//! Each recorded error is classified, and each recorded token count is read.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use indelible::ErrorKind;
use indelible::prelude::*;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::exchange::{Check, Exchange, Tally, same, text};

#[agent(model = "claude-opus-5-5", system = "Report every error.", on_mismatch = error)]
struct Plain;

pub async fn run(exchanges: &[Exchange]) -> bool {
    let mut tally = Tally::default();
    for exchange in exchanges.iter().filter(|exchange| !exchange.is_reply()) {
        tally.add(&exchange.name, replay(exchange).await);
    }
    tally.report("errors and counts")
}

async fn replay(exchange: &Exchange) -> Check<String> {
    let response = (StatusCode::from_u16(exchange.status)?, exchange.body.clone());
    let attempts = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&attempts);
    let app = axum::Router::new().fallback(async move |_body: String| {
        counter.fetch_add(1, Ordering::Relaxed);
        response
    });
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let client = Client::builder().base_url(format!("http://{}", listener.local_addr()?));
    let client = client.api_key("sk-ant-dummy").max_retries(1).backoff(Duration::ZERO).build()?;
    let mut server = JoinSet::new();
    server.spawn(axum::serve(listener, app).into_future());

    let mut chat = Plain.start(&client);
    let error = match exchange.is_count {
        true if exchange.status == 200 => {
            let recorded = exchange.message["input_tokens"].as_u64();
            same("count", Some(chat.count_tokens().await?), recorded)?;
            return Ok("token counts".into());
        }
        true => chat.count_tokens().await.err(),
        false => chat.ask("Hello.").await.err(),
    };
    let error = error.ok_or("the error was taken for a success")?;

    let recorded = &exchange.message["error"];
    let (kind, retryable) = expected(text(&recorded["type"]), text(&recorded["message"]))?;
    same("kind", error.kind(), kind)?;
    same("status", error.status(), Some(exchange.status))?;
    same("message", error.message(), text(&recorded["message"]))?;
    let code = recorded["details"]["error_code"].as_str();
    same("code", error.code(), code.or(recorded["type"].as_str()))?;
    same("request id", error.request_id(), exchange.message["request_id"].as_str())?;
    same("retryable", error.is_retryable(), retryable)?;
    same("attempts", attempts.load(Ordering::Relaxed), 1 + usize::from(retryable))?;
    same("sealed messages", chat.transcript().len(), 0)?;
    Ok(format!("{kind:?}"))
}

/// The kind and whether to retry, by the error's type. The library goes by the status.
fn expected(api_type: &str, message: &str) -> Check<(ErrorKind, bool)> {
    Ok(match api_type {
        "invalid_request_error" if message.contains("bound to a different conversation") => {
            (ErrorKind::PrefixMismatch, false)
        }
        "invalid_request_error" if message.contains("too long") => (ErrorKind::TooLarge, false),
        "invalid_request_error" => (ErrorKind::Rejected, false),
        "authentication_error" => (ErrorKind::Auth, false),
        "not_found_error" => (ErrorKind::NotFound, false),
        "rate_limit_error" => (ErrorKind::RateLimit, true),
        other => return Err(format!("no expectation for the error type {other:?}").into()),
    })
}
