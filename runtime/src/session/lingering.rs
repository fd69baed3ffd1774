//! What stored sessions have left running in this process, for their next opener to find.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::RwLock;

use crate::state::State;

/// The sessions that are still being stored, and so hold their leases, by id. Mistaking one for
/// its namesake in another store only delays a `Busy`.
pub(super) static CLOSING: Lingering = Lingering::new();
/// The sessions of which a call still runs that was given up on, by [`key`].
pub(super) static CALLS: Lingering = Lingering::new();

/// Stores have no identity, so namesakes are told apart by their last replies.
pub(super) fn key(id: &str, state: &State) -> String {
    format!("{id}\n{}", state.size.message_id.as_deref().unwrap_or_default())
}

/// Locks by session. Each is held by what still runs, and is forgotten when that ends.
pub(super) struct Lingering(Mutex<Vec<(String, Weak<RwLock<()>>)>>);

impl Lingering {
    const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn leave(&self, id: &str, lock: &Arc<RwLock<()>>) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|(_, lock)| lock.strong_count() > 0);
        all.push((id.to_owned(), Arc::downgrade(lock)));
    }

    /// The locks of that session which are still held, the latest last.
    pub fn find(&self, id: &str) -> Vec<Arc<RwLock<()>>> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let locks =
            all.iter().filter(|(other, _)| other == id).filter_map(|(_, lock)| lock.upgrade());
        locks.filter(|lock| lock.try_write().is_err()).collect()
    }
}
