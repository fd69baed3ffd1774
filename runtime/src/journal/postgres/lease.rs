//! A lease that runs out unless it is renewed, and whose fence every write checks.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::bells::{Bell, Bells};
use super::database::{Database, Parameters, bigint, column};
use super::failure::{failed, retrying, silent};
use super::index::{Entry, entering};
use crate::BoxFuture;
use crate::error::{Error, ErrorKind};
use crate::journal::store::{Lease, Letters};
use crate::journal::summary::Summary;

/// The fence is drawn ahead of the lease, so that an opener whose answer got lost knows its own.
const NEW_FENCE: &str = "SELECT nextval('indelible_fences')";

// The statements of a holder start with the same parameters: id, fence and lease time.

const TAKE: &str = "
    INSERT INTO indelible_sessions AS held (id, fence, expires)
    VALUES ($1, $2, clock_timestamp() + make_interval(secs => $3))
    ON CONFLICT (id) DO UPDATE
    SET fence = $2, expires = clock_timestamp() + make_interval(secs => $3)
    WHERE held.expires <= clock_timestamp() OR held.fence = $2
    RETURNING 1";

const RENEW: &str = "
    UPDATE indelible_sessions SET expires = clock_timestamp() + make_interval(secs => $3)
    WHERE id = $1 AND fence = $2
    RETURNING 1";

static APPEND: LazyLock<String> = LazyLock::new(|| appending("", ""));

/// A write that is repeated behind a later one leaves the summary of that.
static APPEND_SUMMARIZED: LazyLock<String> = LazyLock::new(|| {
    let is_last = "records BETWEEN $4 AND $4 + cardinality($5)";
    let summary = format!(
        ", summary = CASE WHEN {is_last} THEN $6 ELSE summary END,
           summarized = CASE WHEN {is_last} THEN $4 + cardinality($5) ELSE summarized END"
    );
    appending(&summary, &format!(", {}", entering(6)))
});

/// The update locks the session's row, so a takeover comes wholly before or wholly after it. It
/// returns no row without the fence, and a count below `$4` at a gap.
fn appending(more_columns: &str, more_parts: &str) -> String {
    format!(
        "WITH held AS (
            UPDATE indelible_sessions
            SET expires = clock_timestamp() + make_interval(secs => $3),
                records = CASE WHEN records < $4 THEN records
                               ELSE greatest(records, $4 + cardinality($5)) END
                {more_columns}
            WHERE id = $1 AND fence = $2
            RETURNING records, records = $4 + cardinality($5) AS is_current
        ), stored AS (
            INSERT INTO indelible_records (session, number, record)
            SELECT $1, $4 + place - 1, record
            FROM held, unnest($5) WITH ORDINALITY AS batch (record, place)
            WHERE held.records >= $4
            ON CONFLICT DO NOTHING
        ) {more_parts}
        SELECT records FROM held"
    )
}

const MARK: &str = "
    UPDATE indelible_sessions SET mark = CASE WHEN $4 < records THEN $4 ELSE mark END
    WHERE id = $1 AND fence = $2
    RETURNING $4 < records";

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
    bell: Arc<Bell>,
    /// Keeps that ringing, also once the store is dropped.
    _bells: Arc<Bells>,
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
        Box::pin(self.grant.append(at, records, None))
    }

    fn append_summarized<'a>(
        &'a mut self,
        at: u64,
        records: &'a [Vec<u8>],
        summary: &'a Summary,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(self.grant.append(at, records, self.grant.database.has_fleet().then_some(summary)))
    }

    fn collect<'a>(&'a mut self, done: &'a [u64]) -> BoxFuture<'a, Result<Letters, Error>> {
        Box::pin(async move {
            let Grant { database, id, time, .. } = &*self.grant;
            if !database.has_fleet() {
                return Ok(Vec::new());
            }
            // Erasing follows a write, whose caller is about to act, and can be made up for later.
            let patience = if done.is_empty() { *time } else { Duration::ZERO };
            let letters = retrying(patience, || database.collect(id, done)).await?;
            self.bell.note_collected(letters.iter().map(|(number, _)| *number).collect());
            Ok(letters)
        })
    }

    fn bell(&self) -> BoxFuture<'static, ()> {
        Box::pin(Arc::clone(&self.bell).rung())
    }

    fn mark(&mut self, number: u64) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.grant.mark(number))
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
        bells: Arc<Bells>,
        id: String,
        time: Duration,
    ) -> Result<Option<PostgresLease>, Error> {
        // As a task it runs to its end, so a lease that nobody waits for any more is released.
        let taking = tokio::spawn(async move {
            let Some(fence) = database.first_within(time, NEW_FENCE, &[]).await? else {
                return Err(Error::new(ErrorKind::Store, "PostgreSQL gave no number for a lease"));
            };
            let grant = Arc::new(Self { database, id, fence: column(&fence, 0)?, time });
            if grant.run(TAKE, &[]).await?.is_none() {
                return Ok(None);
            }
            let ended = CancellationToken::new();
            let keeper = tokio::spawn(Arc::clone(&grant).keep(ended.clone()));
            let bell = bells.hang(&grant.database, &grant.id);
            Ok(Some(PostgresLease { grant, held: ended.drop_guard(), keeper, bell, _bells: bells }))
        });
        taking.await.map_err(failed)?
    }

    async fn append(
        &self,
        at: u64,
        records: &[Vec<u8>],
        summary: Option<&Summary>,
    ) -> Result<(), Error> {
        let (first, entry) = (bigint(at), summary.map(Entry::of).transpose()?);
        let mut with: Vec<(&(dyn ToSql + Sync), Type)> =
            vec![(&first, Type::INT8), (&records, Type::BYTEA_ARRAY)];
        with.extend(entry.iter().flat_map(Entry::parameters));
        let sent = Instant::now();
        let row =
            self.run(if entry.is_some() { &APPEND_SUMMARIZED } else { &APPEND }, &with).await?;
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

    async fn mark(&self, number: u64) -> Result<(), Error> {
        if !self.database.has_marks() {
            return Ok(());
        }
        let row = self.run(MARK, &[(&bigint(number), Type::INT8)]).await?;
        if column(&row.ok_or_else(|| self.lost())?, 0)? {
            return Ok(());
        }
        let message = format!("the session {:?} has no record {number} to mark", self.id);
        Err(Error::new(ErrorKind::Store, message))
    }

    /// Renews the lease until `ended`, and then releases it.
    async fn keep(self: Arc<Self>, ended: CancellationToken) -> Result<(), Error> {
        let period = self.time / 3;
        // A connection that has gone silent must not use up the rest of the lease.
        let patience = period.max(Duration::from_secs(1));
        let renew = || async {
            timeout(patience, self.run_once(RENEW, &[])).await.map_err(|_| silent(patience))?
        };
        while ended.run_until_cancelled(sleep(period)).await.is_some() {
            let renewing = ended.run_until_cancelled(retrying(self.time, renew));
            let Some(renewal) = renewing.await else { break };
            match renewal {
                Ok(Some(_)) => {}
                Ok(None) => return Ok(()),
                Err(error) => tracing::warn!(session = self.id, %error, "a lease was not renewed"),
            }
        }
        self.run(RELEASE, &[]).await.map(drop).inspect_err(|error| {
            tracing::warn!(session = self.id, %error, "a lease was not released, and will run out");
        })
    }

    /// Runs a statement through an outage that is shorter than the lease.
    async fn run(&self, sql: &str, more: Parameters<'_>) -> Result<Option<Row>, Error> {
        retrying(self.time, || self.run_once(sql, more)).await
    }

    async fn run_once(&self, sql: &str, more: Parameters<'_>) -> Result<Option<Row>, Error> {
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
