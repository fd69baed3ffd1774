//! Whether to try a failed request again, and when.

use std::time::Duration;

use crate::error::Error;

/// The backoff doubles this often, and then stays.
const DOUBLINGS: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Retries {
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
    /// The wait before retry number `attempt`, from 1, or `None` if there is to be none.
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
}
