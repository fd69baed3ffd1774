//! A query as one statement. It has a part for each way in which a session can have the wanted status.

use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use super::database::{Database, bigint, column};
use super::failure::{failed, retrying};
use super::index::{label, name};
use crate::error::Error;
use crate::journal::query::Query;
use crate::journal::record::now;
use crate::journal::summary::{Circumstances, Summary};
use crate::turn::Status;

// The first four parameters are the leading label, the time, the limit and the status in the index.

const IS_HELD: &str = "s.expires > statement_timestamp()";
const IS_OVERDUE: &str = "i.deadline <= $2";
/// The limit keeps it a look-up for each row, however many letters there are.
const HAS_LETTERS: &str =
    "(SELECT true FROM indelible_inbox WHERE session = i.session LIMIT 1) IS NOT NULL";
const IS_AMONG_LETTERS: &str =
    "i.session = ANY(ARRAY(SELECT DISTINCT session FROM indelible_inbox))";

struct Statement {
    parameters: Vec<(Box<dyn ToSql + Send + Sync>, Type)>,
    /// What every part asks of its sessions.
    conditions: Vec<String>,
}

impl Statement {
    fn of(query: &Query) -> Self {
        let mut this = Self { parameters: Vec::new(), conditions: vec!["i.label = $1".into()] };
        let mut labels = query.labels.iter().map(|(key, value)| label(key, value));
        this.bind(labels.next().unwrap_or_default(), Type::TEXT);
        this.bind(bigint(now()), Type::INT8);
        this.bind(bigint(query.limit as u64), Type::INT8);
        this.bind(query.status.map(name), Type::TEXT);
        for label in labels {
            let label = this.bind(label, Type::TEXT);
            this.conditions.push(format!(
                "EXISTS (SELECT FROM indelible_index WHERE session = i.session AND label = {label})"
            ));
        }
        if let Some(agent) = &query.agent {
            let agent = this.bind(agent.clone(), Type::TEXT);
            this.conditions.push(format!("i.agent = {agent}"));
        }
        if let Some(time) = query.updated_before {
            let time = this.bind(bigint(time), Type::INT8);
            this.conditions.push(format!("i.updated > 0 AND i.updated < {time}"));
        }
        if let Some((updated, id)) = &query.after {
            let (updated, id) =
                (this.bind(bigint(*updated), Type::INT8), this.bind(id.clone(), Type::TEXT));
            this.conditions.push(format!("(i.updated, i.session) < ({updated}, {id})"));
        }
        this
    }

    /// Adds a parameter, and returns its name.
    fn bind(&mut self, value: impl ToSql + Send + Sync + 'static, kind: Type) -> String {
        self.parameters.push((Box::new(value), kind));
        format!("${}", self.parameters.len())
    }

    /// This mirrors [`Summary::under`].
    fn sql(&self, status: Option<Status>) -> String {
        let has_news = format!("(coalesce({IS_OVERDUE}, false) OR {HAS_LETTERS})");
        let (is_free, is_quiet) =
            (format!("NOT {IS_HELD}"), format!("({IS_HELD} OR NOT {has_news})"));
        let awoken = |cause| (format!("i.status NOT IN ('stopped', $4) AND {cause}"), &*is_free);
        let stored = |check| ("i.status = $4".to_owned(), check);
        // Each part is what an index can find, and what has to be checked for each session.
        let parts = match status {
            None => vec![("true".to_owned(), "true")],
            Some(Status::Stopped) => vec![stored("true")],
            Some(Status::Running) => vec![stored(IS_HELD)],
            Some(Status::Interrupted) => {
                vec![stored(&is_free), awoken(IS_OVERDUE), awoken(IS_AMONG_LETTERS)]
            }
            Some(_) => vec![stored(&is_quiet)],
        };
        let conditions = self.conditions.join(" AND ");
        // In this form the planner expects nearly all to pass the check. Otherwise it expects a few, and
        // so sorts all that the index finds, in place of stopping when the page is full.
        let select = |(found, check): &(String, &str)| {
            format!(
                "(SELECT i.session, s.summary, {IS_HELD}, {has_news}, i.updated
                  FROM indelible_index i
                  CROSS JOIN LATERAL (
                      SELECT summary, expires FROM indelible_sessions WHERE id = i.session LIMIT 1
                  ) s
                  WHERE {conditions} AND {found}
                      AND CASE WHEN {check} THEN s.summary END IS NOT NULL
                  ORDER BY i.updated DESC, i.session DESC LIMIT $3)"
            )
        };
        let parts: Vec<String> = parts.iter().map(select).collect();
        format!(
            "SELECT * FROM ({}) AS found (session, summary, is_held, has_news, updated)
             ORDER BY updated DESC, session DESC LIMIT $3",
            parts.join(" UNION ")
        )
    }
}

impl Database {
    pub async fn query(&self, patience: Duration, query: &Query) -> Result<Vec<Summary>, Error> {
        let statement = Statement::of(query);
        let sql = statement.sql(query.status);
        let with = statement
            .parameters
            .iter()
            .map(|(value, kind)| (&**value as &(dyn ToSql + Sync), kind.clone()));
        let with: Vec<_> = with.collect();
        retrying(patience, || self.all(&sql, &with)).await?.iter().map(summary).collect()
    }
}

fn summary(row: &Row) -> Result<Summary, Error> {
    let details = serde_json::from_slice(column(row, 1)?).map_err(failed)?;
    let circumstances = Circumstances { is_held: column(row, 2)?, has_news: column(row, 3)? };
    Ok(Summary { id: column(row, 0)?, details }.under(circumstances))
}
