//! Rebuilding a session from its records, one at a time.

use super::record::{Cursor, Entry, damaged};
use super::store::{Store, check_id};
use super::summary::Summary;
use crate::error::{Error, ErrorKind};
use crate::state::{Chronicle, Fact, Seal, State, StoredEvent};
use crate::transcript::History;

#[derive(Debug, Default)]
pub(crate) struct Replay {
    state: State,
    end: JournalEnd,
    /// Whether the first record may be a checkpoint.
    from_mark: bool,
    past: Option<Past>,
}

/// What only a reader wants.
#[derive(Debug, Default)]
pub(crate) struct Past {
    /// The epochs that have ended, each with the messages that the next one kept.
    pub epochs: Vec<History>,
    pub chronicle: Chronicle,
}

#[derive(Debug)]
pub(crate) struct Replayed {
    pub state: State,
    pub end: JournalEnd,
    pub past: Past,
    /// The size of a torn last record that was left out.
    pub torn: u64,
}

/// What a writer needs in order to continue a journal. The default starts one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct JournalEnd {
    pub(super) cursor: Cursor,
    /// The number of the last checkpoint, if reading had to begin ahead of it.
    pub(super) unmarked: Option<u64>,
}

impl JournalEnd {
    pub fn is_empty(&self) -> bool {
        self.cursor.records() == 0
    }
}

impl Replayed {
    /// `None` if the journal is empty.
    pub(super) fn summary(&self, id: &str) -> Option<Summary> {
        (!self.end.is_empty()).then(|| Summary::of(id, &self.state, &self.end.cursor))
    }
}

impl Replay {
    /// Also keeps the [`Past`].
    pub fn with_past() -> Self {
        Self { past: Some(Past::default()), ..Self::default() }
    }

    /// Reads no more than the present state needs.
    pub async fn latest(store: &(impl Store + ?Sized), id: &str) -> Result<Replayed, Error> {
        check_id(id)?;
        let mut replay = Self { from_mark: true, ..Self::default() };
        match store.read_from_mark(id, &mut |record| replay.take(record)).await {
            Ok(torn) => Ok(replay.finish(torn)),
            // A mark is only a short cut, so the whole journal decides what counts as damage.
            Err(error) if error.kind() == ErrorKind::Journal => {
                drop(replay);
                Self::default().read(store, id).await
            }
            Err(error) => Err(error),
        }
    }

    /// Reads and verifies every record.
    pub async fn read(
        mut self,
        store: &(impl Store + ?Sized),
        id: &str,
    ) -> Result<Replayed, Error> {
        check_id(id)?;
        let torn = store.read(id, &mut |record| self.take(record)).await?;
        Ok(self.finish(torn))
    }

    /// Takes out the events so far, and forgets the epochs that have ended.
    pub fn take_events(&mut self) -> impl Iterator<Item = StoredEvent> {
        self.past.iter_mut().flat_map(|past| {
            past.epochs.clear();
            past.chronicle.events.drain(..)
        })
    }

    pub fn finish(self, torn: u64) -> Replayed {
        let Self { state, end, past, .. } = self;
        Replayed { state, end, past: past.unwrap_or_default(), torn }
    }

    /// Applies the next record. After an error, the state may hold a part of it.
    pub fn take(&mut self, record: &[u8]) -> Result<(), Error> {
        let number = self.end.cursor.records();
        let applied = match self.end.cursor.read(record, self.from_mark)? {
            Entry::Header => Ok(()),
            Entry::Start(facts) => facts.into_iter().try_for_each(|fact| self.apply(fact)),
            Entry::Fact(fact) => {
                if matches!(fact, Fact::Checkpoint(_)) {
                    self.end.unmarked = Some(number);
                }
                self.apply(fact)
            }
        };
        applied.map_err(|why| damaged(self.end.cursor.records(), why))
    }

    fn apply(&mut self, mut fact: Fact) -> Result<(), &'static str> {
        fact.take_effects().into_iter().try_for_each(|effect| self.apply(effect))?;
        let Some(Past { epochs, chronicle }) = &mut self.past else {
            return self.state.replay(fact);
        };
        match &fact {
            // An epoch that keeps every message is the same conversation, to a reader.
            Fact::Epoch(epoch) if epoch.keep != (0..self.state.history.len()) => {
                epochs.push(self.state.history.clone());
            }
            Fact::Rewound(turns)
                if self.state.end_of_turn(*turns) < Some(self.state.history.len()) =>
            {
                epochs.push(self.state.history.clone());
            }
            Fact::Sealed(seal) if seal.restart => {
                let mut ended = self.state.clone();
                ended.apply(Fact::Sealed(Seal { restart: false, ..seal.clone() }));
                epochs.push(ended.history);
            }
            _ => {}
        }
        chronicle.replay(&mut self.state, fact, self.end.cursor.records(), self.end.cursor.time())
    }
}
