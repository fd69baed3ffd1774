//! Reading a session's rows, and going on from the same row after an outage.

use std::time::Duration;

use tokio_postgres::types::Type;

use super::database::{Database, Parameters, bigint, column};
use super::failure::Retry;
use crate::error::{Error, ErrorKind};
use crate::journal::store::{Visit, check_id};

const MARK: &str = "
    SELECT mark, records FROM indelible_sessions WHERE id = $1 AND mark BETWEEN 0 AND records - 1";

/// Each row carries the count of records, so that the loss of the last ones shows too.
const READ: &str = "
    SELECT number, record, (SELECT records FROM indelible_sessions WHERE id = $1)
    FROM indelible_records WHERE session = $1 AND number >= $2 ORDER BY number";

pub(super) struct Reader<'a> {
    database: &'a Database,
    id: &'a str,
    /// The longest outage that is waited for.
    patience: Duration,
    /// The number of the record that is due.
    next: i64,
    /// How many records the session is known to have.
    count: i64,
}

impl<'a> Reader<'a> {
    pub fn new(database: &'a Database, id: &'a str, patience: Duration) -> Result<Self, Error> {
        check_id(id)?;
        Ok(Self { database, id, patience, next: 0, count: 0 })
    }

    pub async fn skip_to_mark(mut self) -> Result<Self, Error> {
        let with: Parameters = &[(&self.id, Type::TEXT)];
        if self.database.has_marks()
            && let Some(row) = self.database.first_within(self.patience, MARK, with).await?
        {
            (self.next, self.count) = (column(&row, 0)?, column(&row, 1)?);
        }
        Ok(self)
    }

    pub fn skip_to(self, number: u64) -> Self {
        Self { next: bigint(number), ..self }
    }

    /// Returns the number behind the last record.
    pub async fn read(mut self, visit: Visit<'_>) -> Result<u64, Error> {
        let mut retry = Retry::within(self.patience);
        let visited = loop {
            match self.attempt(visit).await {
                Ok(visited) => break visited,
                Err(error) => retry.after(error).await?,
            }
        };
        visited.map(|()| self.next.cast_unsigned()).map_err(|mut error| {
            let Self { id, next, .. } = self;
            error.0.message = format!("session {id:?}, row {next}: {}", error.message());
            error
        })
    }

    /// The outer error is the database's. The inner one is about the record that is due.
    async fn attempt(&mut self, visit: Visit<'_>) -> Result<Result<(), Error>, Error> {
        let with: Parameters = &[(&self.id, Type::TEXT), (&self.next, Type::INT8)];
        let mut rows = self.database.stream(READ, with).await?;
        while let Some(row) = rows.next().await? {
            self.count = column(&row, 2)?;
            if column::<i64>(&row, 0)? != self.next {
                break;
            }
            if let Err(error) = visit(column(&row, 1)?) {
                return Ok(Err(error));
            }
            self.next += 1;
        }
        Ok(match self.next < self.count {
            true => Err(Error::new(ErrorKind::Journal, "the record is missing")),
            false => Ok(()),
        })
    }
}
