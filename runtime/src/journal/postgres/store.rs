//! The store: its settings, and what it does without a lease.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::types::Type;

use super::database::{Database, column};
use super::failure::retrying;
use super::lease::Grant;
use super::read::Reader;
use super::url::Target;
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};
use crate::journal::store::{Lease, Store, Visit, check_id};

const DEFAULT_CONNECTIONS: usize = 10;
const DEFAULT_LEASE_TIME: Duration = Duration::from_secs(30);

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
        let mut database = Database::new(Arc::new(Target::of(url)?), DEFAULT_CONNECTIONS)?;
        database.set_up().await?;
        Ok(Self { database, lease_time: DEFAULT_LEASE_TIME })
    }

    /// How long a lease outlasts its holder, and so how long the sessions of a dead worker stay
    /// busy. It is also how long an operation waits for a database that is out of reach. The
    /// default is 30 seconds, and it is kept between a tenth of a second and a day.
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

    async fn ids(&self) -> Result<Vec<String>, Error> {
        let (mut rows, mut ids) = (self.database.stream(LIST, &[]).await?, Vec::new());
        while let Some(row) = rows.next().await? {
            ids.push(column(&row, 0)?);
        }
        Ok(ids)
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
        Box::pin(async move { Reader::new(&self.database, id, self.lease_time)?.read(visit).await })
    }

    fn read_from_mark<'a>(
        &'a self,
        id: &'a str,
        visit: Visit<'a>,
    ) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move {
            let reader = Reader::new(&self.database, id, self.lease_time)?;
            reader.skip_to_mark().await?.read(visit).await
        })
    }

    fn list(&self) -> BoxFuture<'_, Result<Vec<String>, Error>> {
        Box::pin(retrying(self.lease_time, || self.ids()))
    }

    fn delete<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            check_id(id)?;
            match self.database.first_within(self.lease_time, DELETE, &[(&id, Type::TEXT)]).await? {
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
