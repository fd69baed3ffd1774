//! The time, as deadlines are stored.

use std::time::Duration;

pub(super) use crate::journal::now;

pub(super) fn after(delay: Duration) -> u64 {
    now().saturating_add(delay.as_millis().try_into().unwrap_or(u64::MAX))
}

/// Completes at `deadline`, or never.
pub(super) async fn until(deadline: Option<u64>) -> u64 {
    let Some(deadline) = deadline else { return std::future::pending().await };
    tokio::time::sleep(Duration::from_millis(deadline.saturating_sub(now()))).await;
    deadline
}
