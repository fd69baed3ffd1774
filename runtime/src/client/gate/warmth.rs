//! Of the requests that begin with one cold prefix, one goes first. The others then read what it has cached.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

/// The longest wait for others to go first.
const PATIENCE: Duration = Duration::from_secs(20);
/// Once so many of those have failed, the rest would likely fail one after the other too.
const MAX_FAILURES: u32 = 3;
/// A prefix may have been kept warm for longer, but then going first costs only one short wait.
const STAYS_WARM: Duration = Duration::from_mins(4);

#[derive(Default)]
pub(super) struct Warmth(Mutex<Prefixes>);

#[derive(Default)]
struct Prefixes {
    by_key: HashMap<u64, Prefix>,
    /// The size from which those that have gone cold are forgotten.
    room: usize,
}

enum Prefix {
    /// This is cancelled when the response of the first request has begun, or never will.
    Writing(CancellationToken),
    WarmUntil(Instant),
}

/// The prefixes of a request that is about to be sent. Dropping it lets another go first.
pub(super) struct Warming {
    warmth: Arc<Warmth>,
    keys: Vec<u64>,
    /// Whether it has to write any of them.
    pub is_cold: bool,
    _followers: DropGuard,
}

impl Warmth {
    /// Waits while another request is writing any of the prefixes `keys`.
    pub async fn enter(self: &Arc<Self>, keys: Vec<u64>) -> Warming {
        let (deadline, written) = (Instant::now() + PATIENCE, CancellationToken::new());
        let mut failures = 0;
        let is_cold = loop {
            let claimed = self.prefixes().claim(&keys, &written);
            let (key, writer) = match claimed {
                Ok(is_cold) => break is_cold,
                Err(writing) => writing,
            };
            let is_late = timeout_at(deadline, writer.cancelled()).await.is_err();
            failures +=
                u32::from(!matches!(self.prefixes().by_key.get(&key), Some(Prefix::WarmUntil(_))));
            if is_late || failures == MAX_FAILURES {
                break true;
            }
        };
        Warming { warmth: Arc::clone(self), keys, is_cold, _followers: written.drop_guard() }
    }

    fn prefixes(&self) -> MutexGuard<'_, Prefixes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Prefixes {
    /// Takes on those of `keys` that are cold and says whether there are any, unless there is a writer to wait for.
    fn claim(
        &mut self,
        keys: &[u64],
        written: &CancellationToken,
    ) -> Result<bool, (u64, CancellationToken)> {
        let now = Instant::now();
        let is_live = |prefix: &Prefix| match prefix {
            Prefix::Writing(other) => !other.is_cancelled(),
            Prefix::WarmUntil(time) => *time > now,
        };
        if self.by_key.len() > self.room {
            self.by_key.retain(|_, prefix| is_live(prefix));
            self.room = 2 * self.by_key.len() + 64;
        }
        let mut cold = Vec::new();
        for key in keys {
            match self.by_key.get(key).filter(|prefix| is_live(prefix)) {
                Some(Prefix::Writing(other)) => return Err((*key, other.clone())),
                Some(Prefix::WarmUntil(_)) => {}
                None => cold.push(*key),
            }
        }
        self.by_key.extend(cold.iter().map(|key| (*key, Prefix::Writing(written.clone()))));
        Ok(!cold.is_empty())
    }
}

impl Warming {
    /// Its response has begun, and so its prefixes can be read.
    pub fn finish(self) {
        let time = Instant::now() + STAYS_WARM;
        let warm = self.keys.iter().map(|key| (*key, Prefix::WarmUntil(time)));
        self.warmth.prefixes().by_key.extend(warm);
    }
}
