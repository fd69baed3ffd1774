//! The lease on a file, whose work is done off the async threads.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

use super::appender::{Appender, Failure};
use super::disk::blocking;
use super::handover::Handovers;
use super::inbox;
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};
use crate::journal::store::{Lease, Letters};

/// How often a holder looks into its inbox.
const LOOK_EVERY: Duration = Duration::from_millis(400);

#[derive(Debug)]
pub(super) struct FileLease {
    path: PathBuf,
    /// Shared with a write that is under way, so that the lock outlasts it.
    appender: Arc<Mutex<Appender>>,
    /// The numbers of the letters that were last collected.
    collected: watch::Sender<Vec<u64>>,
}

impl FileLease {
    /// `None` if the session is leased already.
    pub async fn take(path: &Path, handovers: &Handovers) -> Result<Option<Self>, Error> {
        let Some(appender) = blocking(path, Appender::take).await? else { return Ok(None) };
        handovers.expect(path, &appender.findings);
        let (appender, collected) = (Arc::new(appender.into()), watch::Sender::default());
        Ok(Some(Self { path: path.to_owned(), appender, collected }))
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

    fn collect<'a>(&'a mut self, done: &'a [u64]) -> BoxFuture<'a, Result<Letters, Error>> {
        let done = done.to_vec();
        Box::pin(async move {
            let collect =
                move |path: &Path| inbox::erase(path, &done).and_then(|()| inbox::letters(path));
            let letters = blocking(&self.path, collect).await?;
            self.collected.send_replace(letters.iter().map(|(number, _)| *number).collect());
            Ok(letters)
        })
    }

    fn bell(&self) -> BoxFuture<'static, ()> {
        let (path, collected) = (self.path.clone(), self.collected.subscribe());
        Box::pin(async move {
            loop {
                tokio::time::sleep(LOOK_EVERY).await;
                let numbers = blocking(&path, inbox::numbers).await.unwrap_or_default();
                if numbers.iter().any(|number| !collected.borrow().contains(number)) {
                    return;
                }
            }
        })
    }

    fn mark(&mut self, number: u64) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.run(move |appender| appender.mark(number)))
    }
}
