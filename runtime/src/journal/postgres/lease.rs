//! A lease that runs out unless it is renewed, and whose fence every write checks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::database::{Database, Parameters, column, failed};
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};
use crate::journal::Lease;

const TAKE: &str = "
    INSERT INTO indelible_sessions AS held (id, fence, expires)
    VALUES ($1, nextval('indelible_fences'), clock_timestamp() + make_interval(secs => $2))
    ON CONFLICT (id) DO UPDATE
    SET fence = excluded.fence, expires = clock_timestamp() + make_interval(secs => $2)
    WHERE held.expires <= clock_timestamp()
    RETURNING fence";

// The statements of a holder start with the same parameters: id, fence and lease time.

const RENEW: &str = "
    UPDATE indelible_sessions SET expires = clock_timestamp() + make_interval(secs => $3)
    WHERE id = $1 AND fence = $2
    RETURNING 1";

/// The update locks the session's row, so a takeover comes wholly before or wholly after it. It
/// returns no row without the fence, and a count below `$4` at a gap.
const APPEND: &str = "
    WITH held AS (
        UPDATE indelible_sessions
        SET expires = clock_timestamp() + make_interval(secs => $3),
            records = CASE WHEN records < $4 THEN records
                           ELSE greatest(records, $4 + cardinality($5)) END
        WHERE id = $1 AND fence = $2
        RETURNING records
    ), stored AS (
        INSERT INTO indelible_records (session, number, record)
        SELECT $1, $4 + place - 1, record
        FROM held, unnest($5) WITH ORDINALITY AS batch (record, place)
        WHERE held.records >= $4
        ON CONFLICT DO NOTHING
    )
    SELECT records FROM held";

/// Clears the fence, so that no late renewal revives the lease. An empty session leaves no row.
const RELEASE: &str = "
    WITH unused AS (DELETE FROM indelible_sessions WHERE id = $1 AND fence = $2 AND records = 0)
    UPDATE indelible_sessions SET fence = NULL, expires = '-infinity'
    WHERE id = $1 AND fence = $2 AND records > 0";

pub(super) struct PostgresLease {
    grant: Arc<Grant>,
    /// Dropping this has the keeper release the lease.
    held: DropGuard,
    keeper: JoinHandle<Result<(), Error>>,
}

/// What the database has granted.
pub(super) struct Grant {
    database: Database,
    id: String,
    fence: i64,
    time: Duration,
}

impl Lease for PostgresLease {
    fn append<'a>(
        &'a mut self,
        at: u64,
        records: &'a [Vec<u8>],
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(self.grant.append(at, records))
    }

    fn release(self: Box<Self>) -> BoxFuture<'static, Result<(), Error>> {
        let Self { held, keeper, .. } = *self;
        drop(held);
        Box::pin(async { keeper.await.map_err(failed)? })
    }
}

impl Grant {
    /// `None` if the session is leased already.
    pub async fn take(
        database: Database,
        id: String,
        time: Duration,
    ) -> Result<Option<PostgresLease>, Error> {
        // As a task it runs to its end, so a lease that nobody waits for any more is released.
        let taking = tokio::spawn(async move {
            let with: Parameters = &[(&id, Type::TEXT), (&time.as_secs_f64(), Type::FLOAT8)];
            let Some(row) = database.first(TAKE, with).await? else { return Ok(None) };
            let grant = Arc::new(Self { database, id, fence: column(&row, 0)?, time });
            let ended = CancellationToken::new();
            let keeper = tokio::spawn(Arc::clone(&grant).keep(ended.clone()));
            Ok(Some(PostgresLease { grant, held: ended.drop_guard(), keeper }))
        });
        taking.await.map_err(failed)?
    }

    async fn append(&self, at: u64, records: &[Vec<u8>]) -> Result<(), Error> {
        // Beyond any count, and so still a gap, but with room for the statement's sums.
        let first = at.min(1 << 62).cast_signed();
        let sent = Instant::now();
        let row = self.run(APPEND, &[(&first, Type::INT8), (&records, Type::BYTEA_ARRAY)]).await?;
        let have: i64 = column(&row.ok_or_else(|| self.lost())?, 0)?;
        if have < first {
            let message =
                format!("the session {:?} has {have} records, where {at} were stored", self.id);
            return Err(Error::new(ErrorKind::Store, message));
        }
        // The caller is about to act on this answer, which a stalled worker reads too late.
        if sent.elapsed() >= self.time {
            self.run(RENEW, &[]).await?.ok_or_else(|| self.lost())?;
        }
        Ok(())
    }

    /// Renews the lease until `ended`, and then releases it.
    async fn keep(self: Arc<Self>, ended: CancellationToken) -> Result<(), Error> {
        let period = self.time / 3;
        while ended.run_until_cancelled(sleep(period)).await.is_some() {
            // A connection that has gone silent must not use up the rest of the lease.
            let renewal = timeout(period.max(Duration::from_secs(1)), self.run(RENEW, &[])).await;
            match renewal.map_err(failed).flatten() {
                Ok(Some(_)) => {}
                Ok(None) => return Ok(()),
                Err(error) => tracing::warn!(session = self.id, %error, "a lease was not renewed"),
            }
        }
        self.run(RELEASE, &[]).await.map(drop).inspect_err(|error| {
            tracing::warn!(session = self.id, %error, "a lease was not released, and will run out");
        })
    }

    async fn run(&self, sql: &str, more: Parameters<'_>) -> Result<Option<Row>, Error> {
        let seconds = self.time.as_secs_f64();
        let mut with: Vec<(&(dyn ToSql + Sync), Type)> =
            vec![(&self.id, Type::TEXT), (&self.fence, Type::INT8), (&seconds, Type::FLOAT8)];
        with.extend_from_slice(more);
        self.database.first(sql, &with).await
    }

    fn lost(&self) -> Error {
        let message =
            format!("the lease on the session {:?} ran out, and another opener took it", self.id);
        Error::new(ErrorKind::LeaseLost, message)
    }
}
