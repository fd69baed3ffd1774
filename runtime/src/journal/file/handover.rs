//! From the reading of a journal to the lease that will append to it, so that opening reads it once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use super::stamp::Stamp;
use super::tail::Tail;

/// What a reader has found in the file with this stamp.
pub(super) type Findings = OnceLock<(Stamp, Tail)>;

/// Those of the leases that a store has granted, by journal.
#[derive(Default)]
pub(super) struct Handovers(Mutex<HashMap<PathBuf, Weak<Findings>>>);

impl Handovers {
    pub fn expect(&self, journal: &Path, findings: &Arc<Findings>) {
        let mut all = self.lock();
        if all.len() == all.capacity() {
            all.retain(|_, findings| findings.strong_count() > 0);
        }
        all.insert(journal.to_owned(), Arc::downgrade(findings));
    }

    pub fn take(&self, journal: &Path) -> Option<Arc<Findings>> {
        self.lock().remove(journal)?.upgrade()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<PathBuf, Weak<Findings>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
