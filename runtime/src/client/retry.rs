//! Retries outside a turn, and what a response says about retrying.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::error::{Error, ErrorKind};
use crate::wire::Retries;

pub(super) async fn run<T, F>(retries: Retries, mut attempt: impl FnMut() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let mut failures = 0;
    loop {
        let error = match attempt().await {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        failures += 1;
        tokio::time::sleep(retries.delay(failures, &error).ok_or(error)?).await;
    }
}

/// Adds what the response's headers say about retrying. Waiting never cures a spend limit.
pub(super) fn with_advice(mut error: Error, headers: &HeaderMap) -> Error {
    let header = |name| headers.get(name)?.to_str().ok();
    let seconds = |text: &str, unit: f64| {
        let seconds = text.trim().parse::<f64>().ok().filter(|number| *number > 0.0)? * unit;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    };
    let date = |text| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    error.0.retry_after =
        header("retry-after-ms").and_then(|text| seconds(text, 1e-3)).or_else(|| {
            header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text)))
        });
    if let Some(retry) = header("x-should-retry").and_then(|text| text.parse::<bool>().ok()) {
        error.0.retryable = retry && error.kind() != ErrorKind::Billing;
    }
    error
}
