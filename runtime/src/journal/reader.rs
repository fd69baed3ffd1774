//! Rebuilding a session from its records, one at a time.

use super::record;
use super::store::{Store, check_id};
use crate::error::{Error, ErrorKind};
use crate::transcript::History;
use crate::turn::{Fact, Seal, State};

#[derive(Debug, Default)]
pub(crate) struct Replay {
    state: State,
    records: u64,
    /// The epochs that have ended, each with the messages that the next one kept, if wanted.
    past: Option<Vec<History>>,
}

#[derive(Debug)]
pub(crate) struct Replayed {
    pub state: State,
    pub records: u64,
    pub past: Vec<History>,
    /// The size of a torn last record that was left out.
    pub torn: u64,
}

impl Replay {
    /// Also keeps the epochs that have ended.
    pub fn with_past() -> Self {
        Self { past: Some(Vec::new()), ..Self::default() }
    }

    pub async fn read(mut self, store: &dyn Store, id: &str) -> Result<Replayed, Error> {
        check_id(id)?;
        let torn = store.read(id, &mut |record| self.take(record)).await?;
        Ok(self.finish(torn))
    }

    pub fn finish(self, torn: u64) -> Replayed {
        let Self { state, records, past } = self;
        Replayed { state, records, past: past.unwrap_or_default(), torn }
    }

    pub fn take(&mut self, record: &[u8]) -> Result<(), Error> {
        self.records += 1;
        if self.records == 1 {
            return record::check_header(record);
        }
        let number = self.records;
        let damaged = |why: &str| {
            Error::new(ErrorKind::Journal, format!("record {number} is damaged: {why}"))
        };
        let fact = record::decode(record)
            .map_err(|why| record::newer_format(record).unwrap_or_else(|| damaged(&why)))?;
        if let Some(past) = &mut self.past {
            match &fact {
                // An epoch that keeps every message is the same conversation, to a reader.
                Fact::Epoch(epoch) if epoch.keep != (0..self.state.history.len()) => {
                    past.push(self.state.history.clone());
                }
                Fact::Sealed(seal) if seal.restart => {
                    let mut ended = self.state.clone();
                    ended.apply(Fact::Sealed(Seal { restart: false, ..seal.clone() }));
                    past.push(ended.history);
                }
                _ => {}
            }
        }
        self.state.replay(fact).map_err(damaged)
    }
}
