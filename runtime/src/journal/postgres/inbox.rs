//! The statements on the inbox.

use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::database::{Database, Parameters, bigint, column};
use super::failure::retrying;
use crate::error::Error;
use crate::journal::store::{Letters, not_found};

/// The notification goes out when the statement commits. If that runs twice, the holder knows the copy.
const POST: &str = "
    WITH posted AS (
        INSERT INTO indelible_inbox (session, letter)
        SELECT id, $2 FROM indelible_sessions WHERE id = $1 AND records > 0 FOR KEY SHARE
        RETURNING session
    )
    SELECT pg_notify('indelible', session) IS NULL FROM posted";

const LETTERS: &str =
    "SELECT number, letter FROM indelible_inbox WHERE session = $1 ORDER BY number";

const COLLECT: &str = "
    WITH erased AS (DELETE FROM indelible_inbox WHERE session = $1 AND number = ANY($2))
    SELECT number, letter FROM indelible_inbox WHERE session = $1 AND number <> ALL($2) ORDER BY number";

impl Database {
    pub async fn post(&self, patience: Duration, id: &str, letter: &[u8]) -> Result<(), Error> {
        self.need_fleet(patience).await?;
        let with: Parameters = &[(&id, Type::TEXT), (&letter, Type::BYTEA)];
        self.first_within(patience, POST, with).await?.map(drop).ok_or_else(|| not_found(id))
    }

    pub async fn letters(&self, patience: Duration, id: &str) -> Result<Letters, Error> {
        self.need_fleet(patience).await?;
        let with: Parameters = &[(&id, Type::TEXT)];
        letters(retrying(patience, || self.all(LETTERS, with)).await?)
    }

    pub async fn collect(&self, id: &str, done: &[u64]) -> Result<Letters, Error> {
        let done: Vec<i64> = done.iter().copied().map(bigint).collect();
        let with: Parameters = &[(&id, Type::TEXT), (&done, Type::INT8_ARRAY)];
        let (sql, with) = if done.is_empty() { (LETTERS, &with[..1]) } else { (COLLECT, with) };
        letters(self.all(sql, with).await?)
    }
}

fn letters(rows: Vec<Row>) -> Result<Letters, Error> {
    rows.iter().map(|row| Ok((column::<i64>(row, 0)?.cast_unsigned(), column(row, 1)?))).collect()
}
