//! Looking at a stored session without opening it.

use std::path::Path;

use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::journal::{Replay, Replayed, Store, not_found, salvage};
use crate::state::{PendingCall, StoredEvent};
use crate::transcript::Transcript;
use crate::usage::Usage;
use crate::wire;

/// A stored session as it was at one moment. Reading it takes no lease, no agent and no client.
#[derive(Debug)]
pub struct StoredSession(Replayed);

// An `Event` can hold a boxed error, which would take these away. A stored one never does.
impl std::panic::UnwindSafe for StoredSession {}
impl std::panic::RefUnwindSafe for StoredSession {}

impl StoredSession {
    /// Reads the session `id`, even while it is open elsewhere.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound), [`Journal`](ErrorKind::Journal), and the
    /// store's errors.
    pub async fn read(store: &dyn Store, id: &str) -> Result<Self, Error> {
        let stored = Replay::with_past().read(store, id).await?;
        if stored.end.is_empty() { Err(not_found(id)) } else { Ok(Self(stored)) }
    }

    /// Reads the journal in `file`, which need not be in a store, as far as it is intact. The error
    /// beside it says what is wrong with the rest.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if the file is missing or empty, [`Journal`](ErrorKind::Journal)
    /// if not even its first record is intact, and [`Store`](ErrorKind::Store).
    pub async fn salvage(file: impl AsRef<Path>) -> Result<(Self, Option<Error>), Error> {
        let (stored, damage) = salvage(file.as_ref()).await?;
        let nothing = || {
            Error::new(ErrorKind::NotFound, format!("{} holds no journal", file.as_ref().display()))
        };
        match stored.end.is_empty() {
            true => Err(damage.unwrap_or_else(nothing)),
            false => Ok((Self(stored), damage)),
        }
    }

    /// The messages since the last compaction.
    #[must_use]
    pub fn transcript(&self) -> Transcript<'_> {
        Transcript(&self.0.state.history)
    }

    /// The transcript as it was ahead of each compaction or rewind, oldest first, and then as it is.
    pub fn epochs(&self) -> impl Iterator<Item = Transcript<'_>> {
        self.0.past.epochs.iter().map(Transcript).chain([self.transcript()])
    }

    /// Its whole past, in the events that its turns have streamed, oldest first. Each block of a reply
    /// is one event, and a reply that was taken back is left out. So is what is not stored: progress,
    /// the steps of subagents, and reports on requests such as `Retrying`.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &StoredEvent> + ExactSizeIterator {
        self.0.past.chronicle.events.iter()
    }

    /// Input that has not been answered.
    #[must_use]
    pub fn unanswered(&self) -> Option<Content> {
        self.0.state.waiting_input()
    }

    /// The calls that its last turn has left waiting for a person, or for their results. An answer from
    /// a [`Remote`](crate::Remote) shows once a holder has stored it. A journal of format 1 does not
    /// say which calls wait.
    #[must_use]
    pub fn pending(&self) -> Vec<PendingCall> {
        self.0.state.pending().collect()
    }

    /// See [`Session::export`](crate::Session::export).
    #[must_use]
    pub fn export(&self) -> String {
        wire::export(&self.0.state, self.model().unwrap_or_default())
    }

    /// See [`Session::is_idle`](crate::Session::is_idle).
    #[must_use]
    pub fn is_idle(&self) -> bool {
        self.0.state.is_idle()
    }

    /// What the session has consumed.
    #[must_use]
    pub fn usage(&self) -> &Usage {
        &self.0.state.usage
    }

    /// The part of that which it has inherited as a fork, and which the original counts too.
    #[must_use]
    pub fn inherited_usage(&self) -> &Usage {
        &self.0.state.inherited
    }

    /// The id of the model that is chosen, or else of the one that its declaration starts on.
    #[must_use]
    pub fn model(&self) -> Option<&str> {
        let declared = self.0.state.build.as_ref().map(|build| build.model.as_str());
        self.0.state.controls.model.as_deref().or(declared)
    }

    /// The name of its mode.
    #[must_use]
    pub fn mode(&self) -> Option<&str> {
        self.0.state.controls.mode.as_deref()
    }

    /// See [`Session::torn_bytes`](crate::Session::torn_bytes). A write that is under way looks
    /// the same.
    #[must_use]
    pub fn torn_bytes(&self) -> Option<u64> {
        Some(self.0.torn).filter(|bytes| *bytes > 0)
    }
}
