//! The store: its settings, and what it does without a lease.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::types::Type;

use super::bells::Bells;
use super::database::{Database, column};
use super::failure::retrying;
use super::lease::Grant;
use super::read::Reader;
use super::url::Target;
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};
use crate::journal::query::Query;
use crate::journal::store::{Lease, Letters, Store, Visit, check_id, not_found};
use crate::journal::summary::Summary;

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
    bells: Arc<Bells>,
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
        Ok(Self { database, bells: Arc::default(), lease_time: DEFAULT_LEASE_TIME })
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
    /// here on. The default is 10, and it is kept between 1 and 1,000. From 4 on, one of them listens
    /// for the messages of a [`Remote`](crate::Remote).
    #[must_use]
    pub fn max_connections(self, count: usize) -> Self {
        let database = self.database.with_connections(count.clamp(1, 1000));
        Self { database, bells: Arc::default(), ..self }
    }

    fn reader<'a>(&'a self, id: &'a str) -> Result<Reader<'a>, Error> {
        Reader::new(&self.database, id, self.lease_time)
    }
}

impl Store for PostgresStore {
    fn lease<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Box<dyn Lease>, Error>> {
        Box::pin(async move {
            check_id(id)?;
            let (database, bells) = (self.database.clone(), Arc::clone(&self.bells));
            let lease = Grant::take(database, bells, id.to_owned(), self.lease_time).await?;
            Ok(Box::new(lease.ok_or_else(|| busy(id))?) as Box<dyn Lease>)
        })
    }

    /// No record is ever torn, because a statement is atomic.
    fn read<'a>(&'a self, id: &'a str, visit: Visit<'a>) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move { self.reader(id)?.read(visit).await.map(|_| 0) })
    }

    fn read_from_mark<'a>(
        &'a self,
        id: &'a str,
        visit: Visit<'a>,
    ) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move { self.reader(id)?.skip_to_mark().await?.read(visit).await.map(|_| 0) })
    }

    fn list(&self) -> BoxFuture<'_, Result<Vec<String>, Error>> {
        Box::pin(async {
            let rows = retrying(self.lease_time, || self.database.all(LIST, &[])).await?;
            rows.iter().map(|row| column(row, 0)).collect()
        })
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

    fn read_on<'a>(
        &'a self,
        id: &'a str,
        place: u64,
        visit: Visit<'a>,
    ) -> BoxFuture<'a, Result<u64, Error>> {
        Box::pin(async move {
            // The last record that is known is read again, to show that the session is still there.
            let (first, mut is_known) = (place.saturating_sub(1), place > 0);
            let mut visit =
                |record: &[u8]| if std::mem::take(&mut is_known) { Ok(()) } else { visit(record) };
            let end = self.reader(id)?.skip_to(first).read(&mut visit).await?;
            if end == first { Err(not_found(id)) } else { Ok(end) }
        })
    }

    fn query<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Option<Vec<Summary>>, Error>> {
        Box::pin(async move {
            self.database.need_fleet(self.lease_time).await?;
            self.database.catch_up(self.lease_time, self).await?;
            self.database.query(self.lease_time, query).await.map(Some)
        })
    }

    fn post<'a>(&'a self, id: &'a str, letter: &'a [u8]) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            check_id(id)?;
            self.database.post(self.lease_time, id, letter).await
        })
    }

    fn letters<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Letters, Error>> {
        Box::pin(async move {
            check_id(id)?;
            self.database.letters(self.lease_time, id).await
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
