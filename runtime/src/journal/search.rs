//! Running a query, and answering one without an index.

use super::query::Query;
use super::reader::Replay;
use super::record::now;
use super::store::Store;
use super::summary::{Circumstances, Summary};
use crate::error::{Error, ErrorKind};
use crate::turn::Status;

impl Query {
    /// The sessions of `store` that are wanted. One whose journal cannot be read is left out, with a
    /// warning in the log.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] for a label, a name or a limit that cannot be, [`ErrorKind::Config`]
    /// if PostgreSQL lacks the tables or the grants, and the store's errors.
    pub async fn run(&self, store: &dyn Store) -> Result<Vec<Summary>, Error> {
        self.check()?;
        match store.query(self).await? {
            Some(found) => Ok(found),
            None => {
                let mut all = Vec::new();
                for id in store.list().await? {
                    all.extend(summarize(store, &id).await?.filter(|it| self.admits(it)));
                }
                page(self, store, all, |id| is_leased(store, id)).await
            }
        }
    }
}

/// `None` if the session is gone, or cannot be read.
pub(super) async fn summarize(store: &dyn Store, id: &str) -> Result<Option<Summary>, Error> {
    match Replay::latest(store, id).await {
        Ok(stored) => Ok(stored.summary(id)),
        Err(error) if error.kind() == ErrorKind::Journal => {
            tracing::warn!(session = id, %error, "queries leave out a session that cannot be read");
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// The first of the `admitted` sessions that have the status which `query` asks for.
pub(super) async fn page<F: Future<Output = Result<bool, Error>>>(
    query: &Query,
    store: &dyn Store,
    mut admitted: Vec<Summary>,
    is_held: impl Fn(String) -> F,
) -> Result<Vec<Summary>, Error> {
    admitted.sort_unstable_by(|a, b| b.rank().cmp(&a.rank()));
    let mut page = Vec::new();
    for summary in admitted {
        if page.len() == query.limit {
            break;
        }
        let has_letters = match store.letters(summary.id()).await {
            Err(error) if error.kind() == ErrorKind::Config => false,
            letters => !letters?.is_empty(),
        };
        let has_news = has_letters || summary.details.deadline.is_some_and(|it| it <= now());
        let matters = has_news || summary.status() == Status::Interrupted;
        let is_held = matters && is_held(summary.id.clone()).await?;
        let summary = summary.under(Circumstances { is_held, has_news });
        page.extend(query.status.is_none_or(|it| it == summary.status()).then_some(summary));
    }
    Ok(page)
}

/// Every store can tell that by being asked for the lease.
async fn is_leased(store: &dyn Store, id: String) -> Result<bool, Error> {
    match store.lease(&id).await {
        Ok(lease) => lease.release().await.map(|()| false),
        Err(error) if error.kind() == ErrorKind::Busy => Ok(true),
        Err(error) => Err(error),
    }
}
