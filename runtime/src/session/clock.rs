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
