//! Statements on pooled connections, none of which waits for ever.

use std::error::Error as StdError;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use deadpool_postgres::{Manager, Object, Pool};
use futures_core::Stream;
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{Row, RowStream};

use super::failure::{failed, retrying, silent};
use super::url::Target;
use crate::error::Error;

/// The longest wait for a connection or for a row.
const PATIENCE: Duration = Duration::from_secs(60);

/// With fewer connections, none is spared for listening.
const MIN_TO_LISTEN: usize = 4;

/// Parameters go with their types, so a statement is one round trip and leaves nothing behind on
/// its connection.
pub(super) type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

#[derive(Clone)]
pub(super) struct Database {
    pool: Pool,
    pub target: Arc<Target>,
    pub usable: Arc<Usable>,
    /// Whether one of its connections is kept out of the pool, to listen on.
    pub can_listen: bool,
}

/// What this role can use beyond the tables of the first release.
#[derive(Default)]
pub(super) struct Usable {
    pub marks: AtomicBool,
    /// The index and the inbox.
    pub fleet: AtomicBool,
}

impl Database {
    /// Connections are made when they are needed.
    pub fn new(target: Arc<Target>, connections: usize) -> Result<Self, Error> {
        let manager = Manager::new(target.config.clone(), target.tls.clone());
        let can_listen = connections >= MIN_TO_LISTEN;
        let pool = Pool::builder(manager).max_size(connections - usize::from(can_listen));
        Ok(Self { pool: pool.build().map_err(failed)?, target, usable: Arc::default(), can_listen })
    }

    /// The same database behind a new pool. `Pool::resize` would not do: it takes back only the
    /// permits of connections that exist, so a pool that is not yet full keeps its old limit.
    pub fn with_connections(self, connections: usize) -> Self {
        // Building fails only for timeouts that lack a runtime, and this pool has none.
        match Self::new(Arc::clone(&self.target), connections) {
            Ok(new) => Self { usable: self.usable, ..new },
            Err(_) => self,
        }
    }

    pub fn has_marks(&self) -> bool {
        self.usable.marks.load(Relaxed)
    }

    pub fn has_fleet(&self) -> bool {
        self.usable.fleet.load(Relaxed)
    }

    /// Statements that are sent together are one transaction.
    pub async fn transaction(&self, sql: &str) -> Result<(), Error> {
        let connection = patiently(self.pool.get()).await?;
        patiently(connection.batch_execute(sql)).await
    }

    /// [`first`](Self::first) through an outage of up to `time`. The statement may run twice.
    pub async fn first_within(
        &self,
        time: Duration,
        sql: &str,
        with: Parameters<'_>,
    ) -> Result<Option<Row>, Error> {
        retrying(time, || self.first(sql, with)).await
    }

    /// Runs a statement until it has committed, and returns its first row.
    pub async fn first(&self, sql: &str, with: Parameters<'_>) -> Result<Option<Row>, Error> {
        Ok(self.all(sql, with).await?.into_iter().next())
    }

    /// Runs a statement, and returns all its rows.
    pub async fn all(&self, sql: &str, with: Parameters<'_>) -> Result<Vec<Row>, Error> {
        let (mut rows, mut all) = (self.stream(sql, with).await?, Vec::new());
        while let Some(row) = rows.next().await? {
            all.push(row);
        }
        Ok(all)
    }

    /// Runs a statement whose rows are received no faster than they are taken.
    pub async fn stream(&self, sql: &str, with: Parameters<'_>) -> Result<Rows, Error> {
        let mut in_use = InUse(None);
        let connection = in_use.0.insert(patiently(self.pool.get()).await?);
        let stream = patiently(connection.query_typed_raw(sql, with.iter().cloned())).await?;
        Ok(Rows { stream: Box::pin(stream), in_use })
    }
}

pub(super) struct Rows {
    stream: Pin<Box<RowStream>>,
    in_use: InUse,
}

impl Rows {
    pub async fn next(&mut self) -> Result<Option<Row>, Error> {
        let row = poll_fn(|context| self.stream.as_mut().poll_next(context).map(Option::transpose));
        let row = patiently(row).await?;
        if row.is_none() {
            drop(self.in_use.0.take());
        }
        Ok(row)
    }
}

/// A connection with an unfinished statement. Dropping this closes it: in the pool, it would keep
/// the next statement waiting.
struct InUse(Option<Object>);

impl Drop for InUse {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

pub(super) fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> Result<T, Error> {
    row.try_get(index).map_err(failed)
}

async fn patiently<T, E>(work: impl Future<Output = Result<T, E>>) -> Result<T, Error>
where
    E: StdError + Send + Sync + 'static,
{
    tokio::time::timeout(PATIENCE, work).await.map_err(|_| silent(PATIENCE))?.map_err(failed)
}

/// A number that is too large stays beyond any count, but with room for a statement's sums.
pub(super) fn bigint(number: u64) -> i64 {
    number.min(1 << 62).cast_signed()
}
