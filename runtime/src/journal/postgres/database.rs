//! Statements on pooled connections, none of which waits for ever.

use std::error::Error as StdError;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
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

const TABLES_EXIST: &str = "SELECT 1 WHERE to_regclass('indelible_records') IS NOT NULL";
const MARKS_EXIST: &str = "
    SELECT 1 FROM pg_attribute
    WHERE attrelid = to_regclass('indelible_sessions') AND attname = 'mark'";
/// All other workers queue behind this while it waits for its lock, so it does not wait long.
const ADD_MARKS: &str = "
    SET LOCAL lock_timeout = '500ms';
    ALTER TABLE indelible_sessions ADD COLUMN IF NOT EXISTS mark bigint";

/// Parameters go with their types, so a statement is one round trip and leaves nothing behind on
/// its connection.
pub(super) type Parameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

#[derive(Clone)]
pub(super) struct Database {
    pool: Pool,
    target: Arc<Target>,
    /// Whether the table of sessions has its column for marks.
    pub has_marks: bool,
}

impl Database {
    /// Connections are made when they are needed.
    pub fn new(target: Arc<Target>, connections: usize) -> Result<Self, Error> {
        let manager = Manager::new(target.config.clone(), target.tls.clone());
        let pool = Pool::builder(manager).max_size(connections).build().map_err(failed)?;
        Ok(Self { pool, target, has_marks: false })
    }

    /// The same database behind a new pool. `Pool::resize` would not do: it takes back only the
    /// permits of connections that exist, so a pool that is not yet full keeps its old limit.
    pub fn with_connections(self, connections: usize) -> Self {
        // Building fails only for timeouts that lack a runtime, and this pool has none.
        match Self::new(Arc::clone(&self.target), connections) {
            Ok(Self { pool, .. }) => Self { pool, ..self },
            Err(_) => self,
        }
    }

    /// Creates what is missing. It looks first, so that a role without that right can go on.
    pub async fn set_up(&mut self) -> Result<(), Error> {
        if self.first(TABLES_EXIST, &[]).await?.is_none() {
            self.transaction(include_str!("schema.sql")).await?;
        }
        self.has_marks = self.first(MARKS_EXIST, &[]).await?.is_some();
        if !self.has_marks {
            match self.transaction(ADD_MARKS).await {
                Ok(()) => self.has_marks = true,
                Err(error) => tracing::warn!(
                    %error,
                    "indelible_sessions lacks the column `mark`, so opening reads whole journals"
                ),
            }
        }
        Ok(())
    }

    /// Statements that are sent together are one transaction.
    async fn transaction(&self, sql: &str) -> Result<(), Error> {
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
        let mut rows = self.stream(sql, with).await?;
        let mut first = None;
        while let Some(row) = rows.next().await? {
            first.get_or_insert(row);
        }
        Ok(first)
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
