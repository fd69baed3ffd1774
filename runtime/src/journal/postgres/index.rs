//! Keeping the index: with each write of a holder, and for the sessions that others have written.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio_postgres::types::{ToSql, Type};

use super::database::{Database, Parameters, bigint, column};
use super::failure::{failed, retrying};
use crate::error::Error;
use crate::journal::search::summarize;
use crate::journal::store::Store;
use crate::journal::summary::Summary;
use crate::turn::Status;

/// The part of a statement that enters the session `$1`, with the parameters of an [`Entry`] from `$first`
/// on. It follows a part `held`, which stores the summary and returns whether that `is_current`.
pub(super) fn entering(first: usize) -> String {
    let [labels, agent, status, updated, deadline] =
        [1, 2, 3, 4, 5].map(|n| format!("${}", first + n));
    format!(
        "unlabelled AS (
            DELETE FROM indelible_index
            WHERE session = $1 AND label <> ALL({labels}) AND (SELECT is_current FROM held)
        ), entered AS (
            INSERT INTO indelible_index (session, label, agent, status, updated, deadline)
            SELECT $1, label, {agent}, {status}, {updated}, {deadline}
            FROM held, unnest({labels}) AS label WHERE is_current
            ON CONFLICT (session, label) DO UPDATE
            SET agent = {agent}, status = {status}, updated = {updated}, deadline = {deadline}
        )"
    )
}

const UNSUMMARIZED: &str = "
    SELECT id, records FROM indelible_sessions WHERE summarized <> records AND id > $1 ORDER BY id LIMIT 64";

static CATCH_UP: LazyLock<String> = LazyLock::new(|| {
    format!(
        "WITH held AS (
            UPDATE indelible_sessions SET summary = $3, summarized = records
            WHERE id = $1 AND records = $2 AND summarized <> records
            RETURNING true AS is_current
        ), {}
        SELECT 1",
        entering(3)
    )
});

const PASS_OVER: &str = "
    UPDATE indelible_sessions SET summary = NULL, summarized = records
    WHERE id = $1 AND records = $2 AND summarized <> records";

/// A summary as the tables hold it.
pub(super) struct Entry {
    summary: Vec<u8>,
    labels: Vec<String>,
    agent: Option<String>,
    status: &'static str,
    updated: i64,
    deadline: Option<i64>,
}

impl Entry {
    pub fn of(summary: &Summary) -> Result<Self, Error> {
        let details = &summary.details;
        let labels = details.labels.iter().map(|(key, value)| label(key, value));
        Ok(Self {
            summary: serde_json::to_vec(details).map_err(failed)?,
            labels: labels.chain([String::new()]).collect(),
            agent: details.agent.clone(),
            status: name(details.status),
            updated: bigint(summary.rank().0),
            deadline: details.deadline.map(bigint),
        })
    }

    pub fn parameters(&self) -> [(&(dyn ToSql + Sync), Type); 6] {
        [
            (&self.summary, Type::BYTEA),
            (&self.labels, Type::TEXT_ARRAY),
            (&self.agent, Type::TEXT),
            (&self.status, Type::TEXT),
            (&self.updated, Type::INT8),
            (&self.deadline, Type::INT8),
        ]
    }
}

pub(super) fn label(key: &str, value: &str) -> String {
    format!("{key}={value}")
}

/// A running session is an interrupted one that somebody holds.
pub(super) fn name(status: Status) -> &'static str {
    match status {
        Status::Idle => "idle",
        Status::AwaitingApproval => "awaiting_approval",
        Status::AwaitingResult => "awaiting_result",
        Status::Stopped => "stopped",
        Status::Interrupted | Status::Running => "interrupted",
    }
}

impl Database {
    /// Reads the sessions that were written without a summary, as by an earlier release, and enters them.
    pub async fn catch_up(&self, patience: Duration, store: &dyn Store) -> Result<(), Error> {
        let mut last = String::new();
        loop {
            let with: Parameters = &[(&last, Type::TEXT)];
            let rows = retrying(patience, || self.all(UNSUMMARIZED, with)).await?;
            let sessions = rows.iter().map(|row| Ok((column(row, 0)?, column(row, 1)?)));
            let sessions = sessions.collect::<Result<Vec<(&str, i64)>, Error>>()?;
            let Some((id, _)) = sessions.last() else { return Ok(()) };
            last = (*id).to_owned();
            // A few at a time, so that the pool has room for the leases that are being renewed.
            for some in sessions.chunks(4) {
                try_join_all(
                    some.iter().map(|(id, records)| self.enter(patience, store, id, *records)),
                )
                .await?;
            }
        }
    }

    /// Nothing is entered if the session no longer has so many `records`.
    async fn enter(
        &self,
        patience: Duration,
        store: &dyn Store,
        id: &str,
        records: i64,
    ) -> Result<(), Error> {
        let mut with: Vec<(&(dyn ToSql + Sync), Type)> =
            vec![(&id, Type::TEXT), (&records, Type::INT8)];
        let Some(summary) = summarize(store, id).await? else {
            return self.first_within(patience, PASS_OVER, &with).await.map(drop);
        };
        let entry = Entry::of(&summary)?;
        with.extend(entry.parameters());
        self.first_within(patience, &CATCH_UP, &with).await.map(drop)
    }
}
