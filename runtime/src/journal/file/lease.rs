//! The lease on a file, whose work is done off the async threads.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::appender::{Appender, Failure};
use super::disk::blocking;
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};
use crate::journal::store::Lease;

#[derive(Debug)]
pub(super) struct FileLease {
    path: PathBuf,
    /// Shared with a write that is under way, so that the lock outlasts it.
    appender: Arc<Mutex<Appender>>,
}

impl FileLease {
    /// `None` if the session is leased already.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        let lease = |appender| Self { path: path.to_owned(), appender: Arc::new(appender) };
        Ok(Appender::take(path)?.map(Mutex::new).map(lease))
    }

    async fn run(
        &self,
        work: impl FnOnce(&mut Appender) -> Result<(), Failure> + Send + 'static,
    ) -> Result<(), Error> {
        let appender = Arc::clone(&self.appender);
        let lost = blocking(&self.path, move |_| {
            match work(&mut appender.lock().unwrap_or_else(PoisonError::into_inner)) {
                Ok(()) => Ok(None),
                Err(Failure::LockRemoved) => {
                    Ok(Some("its lock file was removed, so another opener may have taken over"))
                }
                Err(Failure::JournalChanged) => {
                    Ok(Some("it was replaced, changed or removed while the session was open"))
                }
                Err(Failure::Io(error)) => Err(error),
            }
        });
        let Some(why) = lost.await? else { return Ok(()) };
        Err(Error::new(ErrorKind::LeaseLost, format!("{}: {why}", self.path.display())))
    }
}

impl Lease for FileLease {
    fn append<'a>(
        &'a mut self,
        at: u64,
        records: &'a [Vec<u8>],
    ) -> BoxFuture<'a, Result<(), Error>> {
        let records = records.to_vec();
        Box::pin(self.run(move |appender| appender.append(at, &records)))
    }

    fn mark(&mut self, number: u64) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.run(move |appender| appender.mark(number)))
    }
}
