//! A store in memory, with no more than the traits had in the first release.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use indelible::{BoxFuture, Error, ErrorKind, Lease, Store, Visit};

#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Sessions>>);

#[derive(Default)]
struct Sessions {
    records: BTreeMap<String, Vec<Vec<u8>>>,
    leased: BTreeSet<String>,
}

impl Memory {
    fn check(&self, id: &str) -> Result<MutexGuard<'_, Sessions>, Error> {
        match (1..=200).contains(&id.len()) && !id.contains(char::is_control) {
            true => Ok(self.0.lock().unwrap()),
            false => Err(Error::new(ErrorKind::InvalidInput, "the id is unusable")),
        }
    }
}

impl Store for Memory {
    fn lease<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Box<dyn Lease>, Error>> {
        Box::pin(async move {
            match self.check(id)?.leased.insert(id.to_owned()) {
                true => Ok(Box::new(Held(self.clone(), id.to_owned())) as Box<dyn Lease>),
                false => Err(Error::new(ErrorKind::Busy, "it is open")),
            }
        })
    }

    fn read<'a>(&'a self, id: &'a str, visit: Visit<'a>) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move {
            self.check(id)?
                .records
                .get(id)
                .into_iter()
                .flatten()
                .try_for_each(|it| visit(it))
                .map(|()| 0)
        })
    }

    fn list(&self) -> BoxFuture<'_, Result<Vec<String>, Error>> {
        Box::pin(async { Ok(self.0.lock().unwrap().records.keys().cloned().collect()) })
    }

    fn delete<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let _lease = self.lease(id).await?;
            self.check(id)?.records.remove(id);
            Ok(())
        })
    }
}

struct Held(Memory, String);

impl Lease for Held {
    fn append<'a>(
        &'a mut self,
        at: u64,
        records: &'a [Vec<u8>],
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let mut sessions = self.0.check(&self.1)?;
            let stored = sessions.records.entry(self.1.clone()).or_default();
            let have = stored.len() as u64;
            let gap = || {
                Error::new(
                    ErrorKind::Store,
                    format!("it has {have} records, where {at} were stored"),
                )
            };
            stored.extend(
                records.iter().skip(have.checked_sub(at).ok_or_else(gap)? as usize).cloned(),
            );
            Ok(())
        })
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.0.lock().unwrap().leased.remove(&self.1);
    }
}
