//! Sessions as rows in PostgreSQL.
//!
//! Each operation is one statement. No transaction waits for this process, so a worker that is
//! stopped holds no row lock, and no connection belongs to a session.

mod database;
mod lease;
mod url;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::types::Type;

use self::database::Database;
use self::lease::Grant;
use self::url::Target;
use super::store::{Lease, Store, Visit, check_id};
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};

const DEFAULT_CONNECTIONS: usize = 10;
const DEFAULT_LEASE_TIME: Duration = Duration::from_secs(30);

/// Each row carries the count of records, so that the loss of the last ones shows too.
const READ: &str = "
    SELECT number, record, (SELECT records FROM indelible_sessions WHERE id = $1)
    FROM indelible_records WHERE session = $1 ORDER BY number";
const LIST: &str = "SELECT id FROM indelible_sessions WHERE records > 0 ORDER BY id";
/// Returns a row if the session is leased, and therefore stays.
const DELETE: &str = "
    WITH found AS (
        SELECT id, expires > clock_timestamp() AS leased
        FROM indelible_sessions WHERE id = $1 FOR UPDATE
    ), deleted AS (
        DELETE FROM indelible_sessions WHERE id IN (SELECT id FROM found WHERE NOT leased)
    )
    SELECT 1 FROM found WHERE leased";

/// Keeps sessions in PostgreSQL, for any number of workers on any number of machines.
///
/// A lease is renewed in the background and runs out, by the database's clock, once its holder
/// has died or stalled. Every write checks it, so a worker that comes back after another has
/// taken over gets [`ErrorKind::LeaseLost`]. Clones share one pool of connections, and an open
/// session holds none of them.
///
/// ```no_run
/// # async fn example() -> Result<(), indelible::Error> {
/// let url = "postgres://agents@db.example.com/shop?sslmode=require";
/// let store = indelible::PostgresStore::connect(url).await?.max_connections(4);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct PostgresStore {
    database: Database,
    lease_time: Duration,
}

impl PostgresStore {
    /// Connects to a `postgres://` URL, and creates the tables if they are missing.
    ///
    /// | `sslmode` | TLS |
    /// |---|---|
    /// | `require`, `verify-ca`, `verify-full` | Always |
    /// | `prefer` (the default) | If the server offers it |
    /// | `disable` | Never |
    ///
    /// Whenever TLS is used, the certificate and the host name are verified: against the system's
    /// roots, or against those in the PEM file that `sslrootcert` names. That parameter also makes
    /// `require` the default.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] for an unusable URL, and [`ErrorKind::Store`] if the database cannot
    /// be reached or set up. Neither shows the password.
    pub async fn connect(url: &str) -> Result<Self, Error> {
        let database = Database::new(Arc::new(Target::of(url)?), DEFAULT_CONNECTIONS)?;
        database.set_up().await?;
        Ok(Self { database, lease_time: DEFAULT_LEASE_TIME })
    }

    /// How long a lease outlasts its holder, and so how long the sessions of a dead worker stay
    /// busy. The default is 30 seconds, and it is kept between a tenth of a second and a day.
    #[must_use]
    pub fn lease_time(mut self, time: Duration) -> Self {
        self.lease_time = time.clamp(Duration::from_millis(100), Duration::from_hours(24));
        self
    }

    /// How many connections this store may have, together with the clones that are made of it from
    /// here on. The default is 10, and it is kept between 1 and 1,000.
    #[must_use]
    pub fn max_connections(self, count: usize) -> Self {
        Self { database: self.database.with_connections(count.clamp(1, 1000)), ..self }
    }

    async fn read_records(&self, id: &str, visit: Visit<'_>) -> Result<(), Error> {
        check_id(id)?;
        let mut rows = self.database.stream(READ, &[(&id, Type::TEXT)]).await?;
        let (mut next, mut count) = (0_i64, 0_i64);
        let at = |number: i64, mut error: Error| {
            error.0.message = format!("session {id:?}, row {number}: {}", error.message());
            error
        };
        while let Some(row) = rows.next().await? {
            count = database::column(&row, 2)?;
            if database::column::<i64>(&row, 0)? != next {
                break;
            }
            visit(database::column(&row, 1)?).map_err(|error| at(next, error))?;
            next += 1;
        }
        if next < count {
            return Err(at(next, Error::new(ErrorKind::Journal, "the record is missing")));
        }
        Ok(())
    }
}

impl Store for PostgresStore {
    fn lease<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Box<dyn Lease>, Error>> {
        Box::pin(async move {
            check_id(id)?;
            let lease = Grant::take(self.database.clone(), id.to_owned(), self.lease_time).await?;
            Ok(Box::new(lease.ok_or_else(|| busy(id))?) as Box<dyn Lease>)
        })
    }

    fn read<'a>(&'a self, id: &'a str, visit: Visit<'a>) -> BoxFuture<'a, Result<u64, Error>> {
        // A statement is atomic, so no record is ever torn.
        Box::pin(async move { self.read_records(id, visit).await.map(|()| 0) })
    }

    fn list(&self) -> BoxFuture<'_, Result<Vec<String>, Error>> {
        Box::pin(async move {
            let (mut rows, mut ids) = (self.database.stream(LIST, &[]).await?, Vec::new());
            while let Some(row) = rows.next().await? {
                ids.push(database::column(&row, 0)?);
            }
            Ok(ids)
        })
    }

    fn delete<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            check_id(id)?;
            match self.database.first(DELETE, &[(&id, Type::TEXT)]).await? {
                Some(_) => Err(busy(id)),
                None => Ok(()),
            }
        })
    }
}

/// Nothing of the URL is shown.
impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("lease_time", &self.lease_time)
            .finish_non_exhaustive()
    }
}

fn busy(id: &str) -> Error {
    let message = format!(
        "the session {id:?} is open elsewhere; try again once it is closed or its lease has run out"
    );
    Error::new(ErrorKind::Busy, message)
}
