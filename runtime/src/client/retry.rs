//! Whether to try again, and when.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::error::{Error, ErrorKind};

/// The backoff doubles this often, and then stays.
const DOUBLINGS: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Retries {
    pub max: u32,
    pub backoff: Duration,
    pub max_wait: Duration,
}

impl Default for Retries {
    fn default() -> Self {
        Self { max: 4, backoff: Duration::from_millis(500), max_wait: Duration::from_secs(60) }
    }
}

impl Retries {
    pub fn delay(&self, attempt: u32, error: &Error) -> Option<Duration> {
        if !error.is_retryable() || attempt > self.max {
            return None;
        }
        if let Some(asked) = error.retry_after() {
            return (asked <= self.max_wait).then_some(asked);
        }
        let doubled = self.backoff.saturating_mul(1 << attempt.saturating_sub(1).min(DOUBLINGS));
        let delay = doubled.min(self.max_wait);
        Some(delay - (delay / 4).mul_f64(fastrand::f64()))
    }

    pub async fn run<T, F>(&self, mut attempt: impl FnMut() -> F) -> Result<T, Error>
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
            tokio::time::sleep(self.delay(failures, &error).ok_or(error)?).await;
        }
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
