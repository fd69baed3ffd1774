//! Which sessions are wanted.

use std::time::SystemTime;

use super::summary::Summary;
use crate::agent::check::is_word;
use crate::error::{Error, ErrorKind};
use crate::state::check_label;
use crate::turn::Status;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 10_000;

/// Finds stored sessions, the one that was last written to first. A session has to meet every condition.
///
/// ```
/// use indelible::{FileStore, Query, Status};
///
/// # async fn example() -> Result<(), indelible::Error> {
/// let store = FileStore::new("sessions");
/// let waiting = Query::new().label("tenant", "acme").status(Status::AwaitingApproval);
/// for session in waiting.run(&store).await? {
///     println!("{}: {}", session.id(), session.title().unwrap_or_default());
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a query does nothing until it is run"]
pub struct Query {
    pub(super) agent: Option<String>,
    pub(super) labels: Vec<(String, String)>,
    pub(super) status: Option<Status>,
    /// In milliseconds since 1970.
    pub(super) updated_before: Option<u64>,
    pub(super) limit: usize,
    /// The rank of the last session of the page before.
    pub(super) after: Option<(u64, String)>,
}

impl Query {
    /// The first 100 of all sessions.
    pub fn new() -> Self {
        Self {
            agent: None,
            labels: Vec::new(),
            status: None,
            updated_before: None,
            limit: DEFAULT_LIMIT,
            after: None,
        }
    }

    /// Only those of the agent with this `name`.
    pub fn agent(self, name: impl Into<String>) -> Self {
        Self { agent: Some(name.into()), ..self }
    }

    /// Only those with this [label](crate::Session::label). It can be given several times.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.push((key.into(), value.into()));
        self
    }

    /// Only those with this status.
    pub fn status(self, status: Status) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Only those that were last written to before `time`. That is not known of a journal of format 1.
    pub fn updated_before(self, time: SystemTime) -> Self {
        let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self { updated_before: Some(since.as_millis().try_into().unwrap_or(u64::MAX)), ..self }
    }

    /// At most this many, which can be up to 10,000.
    pub fn limit(self, count: usize) -> Self {
        Self { limit: count, ..self }
    }

    /// The page that follows the one which ended with `last`.
    pub fn after(self, last: &Summary) -> Self {
        let (updated, id) = last.rank();
        Self { after: Some((updated, id.to_owned())), ..self }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        self.labels.iter().try_for_each(|(key, value)| check_label(key, value))?;
        let message = match &self.agent {
            _ if self.limit > MAX_LIMIT => {
                format!("a page has at most {MAX_LIMIT} sessions; get the next with `after`")
            }
            Some(name) if !is_word(name) => format!("no agent can have the name {name:?}"),
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::InvalidInput, message))
    }

    /// Whether `summary` meets all conditions but that on its status.
    pub(super) fn admits(&self, summary: &Summary) -> bool {
        self.agent.as_deref().is_none_or(|name| summary.agent() == Some(name))
            && self.labels.iter().all(|(key, value)| summary.labels().get(key) == Some(value))
            && self
                .updated_before
                .is_none_or(|time| summary.details.updated.is_some_and(|it| it < time))
            && self.after.as_ref().is_none_or(|(updated, id)| summary.rank() < (*updated, id))
    }
}

impl Default for Query {
    fn default() -> Self {
        Self::new()
    }
}
