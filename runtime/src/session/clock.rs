//! The time, as deadlines are stored.

use std::time::{Duration, SystemTime};

/// Milliseconds since 1970.
pub(super) fn now() -> u64 {
    after(Duration::ZERO)
}

pub(super) fn after(delay: Duration) -> u64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.saturating_add(delay).as_millis().try_into().unwrap_or(u64::MAX)
}

/// Completes at `deadline`, or never.
pub(super) async fn until(deadline: Option<u64>) -> u64 {
    let Some(deadline) = deadline else { return std::future::pending().await };
    tokio::time::sleep(Duration::from_millis(deadline.saturating_sub(now()))).await;
    deadline
}
