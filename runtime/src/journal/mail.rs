//! Taking letters out of a store's inbox. One is erased only once the journal says that it was
//! dealt with, so a crash can repeat its delivery and cannot lose it.

use std::collections::BTreeMap;

use super::letter::Letter;
use super::store::Lease;
use crate::error::Error;
use crate::state::REMEMBERED_LETTERS;

/// A session has to remember each letter that it has dealt with until that is erased.
const MAX_TAKEN: usize = REMEMBERED_LETTERS / 2;

pub(crate) type Deliver = Box<dyn Fn(Letter) + Send + Sync>;

pub(super) struct Mail {
    deliver: Deliver,
    /// The ids of the letters that have been taken and not erased, by their numbers in the store.
    taken: BTreeMap<u64, u64>,
    /// The ids of the latest ones that the journal has as dealt with.
    pub settled: Vec<u64>,
}

impl Mail {
    pub fn new(deliver: Deliver, settled: Vec<u64>) -> Self {
        Self { deliver, taken: BTreeMap::new(), settled }
    }

    /// The numbers of the letters that can be erased.
    pub fn done(&self) -> Vec<u64> {
        let done = self.taken.iter().filter(|(_, id)| self.settled.contains(id));
        done.map(|(number, _)| *number).collect()
    }

    /// Erases what is done with, and delivers what is new.
    pub async fn collect(&mut self, lease: &mut dyn Lease) -> Result<(), Error> {
        let mut done = self.done();
        loop {
            let letters = lease.collect(&done).await?;
            self.taken.retain(|number, _| !done.contains(number));
            for (number, bytes) in letters {
                if self.taken.len() < MAX_TAKEN && !self.taken.contains_key(&number) {
                    self.take(number, &bytes);
                }
            }
            // A store that does not erase must not keep this going.
            let erased = std::mem::replace(&mut done, self.done());
            if done.iter().all(|number| erased.contains(number)) {
                return Ok(());
            }
        }
    }

    fn take(&mut self, number: u64, bytes: &[u8]) {
        let Some(letter) = Letter::decode(bytes) else {
            return tracing::warn!(number, "a letter that cannot be read is left in its inbox");
        };
        let is_known = self.settled.iter().chain(self.taken.values()).any(|id| *id == letter.id);
        self.taken.insert(number, letter.id);
        if !is_known {
            (self.deliver)(letter);
        }
    }
}
