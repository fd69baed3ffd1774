//! What a query tells of one session. It follows from the journal alone, so it can always be made anew.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::record::Cursor;
use crate::error::ErrorKind;
use crate::state::{Profile, State};
use crate::turn::Status;
use crate::usage::PER_DOLLAR;

/// A stored session, as a [`Query`](crate::Query) finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub(super) id: String,
    pub(super) details: Details,
}

/// A store may keep this as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Details {
    pub agent: Option<String>,
    pub status: Status,
    stopped_by: Option<ErrorKind>,
    /// The times are in milliseconds since 1970.
    created: Option<u64>,
    pub updated: Option<u64>,
    /// When the first call times out that waits for its result.
    pub deadline: Option<u64>,
    pub labels: BTreeMap<String, String>,
    turns: usize,
    cost: Option<u64>,
    title: Option<String>,
}

/// What a journal does not say of its session.
#[derive(Clone, Copy, Debug)]
pub(super) struct Circumstances {
    pub is_held: bool,
    /// Whether a letter waits, or a deadline has passed.
    pub has_news: bool,
}

impl Summary {
    /// Its status is that of a session which nobody holds, and to which nothing has happened since.
    pub(super) fn of(id: &str, state: &State, end: &Cursor) -> Self {
        let status = Status::of(state, &state.pending().collect::<Vec<_>>());
        let Profile { agent, title, labels } = Profile::clone(&state.profile);
        let details = Details {
            agent,
            status,
            stopped_by: state.phase.stopped_by().filter(|_| status == Status::Stopped),
            created: end.created(),
            updated: end.time(),
            deadline: state.calls.deadline(),
            labels,
            turns: state.history.position().turns,
            cost: state.own_usage.exact_cost(),
            title,
        };
        Self { id: id.to_owned(), details }
    }

    pub(super) fn under(mut self, Circumstances { is_held, has_news }: Circumstances) -> Self {
        self.details.status = match self.details.status {
            Status::Interrupted if is_held => Status::Running,
            status if has_news && !is_held && status != Status::Stopped => Status::Interrupted,
            status => status,
        };
        self
    }

    /// Queries go from the highest of these to the lowest.
    pub(super) fn rank(&self) -> (u64, &str) {
        (self.details.updated.unwrap_or(0), &self.id)
    }

    /// The id that it is stored under.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The `name` of its agent.
    #[must_use]
    pub fn agent(&self) -> Option<&str> {
        self.details.agent.as_deref()
    }

    /// What it needed when it was found.
    #[must_use]
    pub fn status(&self) -> Status {
        self.details.status
    }

    /// The kind of the error that has ended its last turn, if it is [`Stopped`](Status::Stopped).
    #[must_use]
    pub fn stopped_by(&self) -> Option<ErrorKind> {
        self.details.stopped_by
    }

    /// When it was first stored. A journal of format 1 has no times.
    #[must_use]
    pub fn created(&self) -> Option<SystemTime> {
        time(self.details.created)
    }

    /// When it was last written to.
    #[must_use]
    pub fn updated(&self) -> Option<SystemTime> {
        time(self.details.updated)
    }

    /// Its [labels](crate::Session::label).
    #[must_use]
    pub fn labels(&self) -> &BTreeMap<String, String> {
        &self.details.labels
    }

    /// See [`Transcript::turns`](crate::Transcript::turns).
    #[must_use]
    pub fn turns(&self) -> usize {
        self.details.turns
    }

    /// What it has cost in US dollars, unless a price is not known. A fork leaves out what it has
    /// inherited, so these can be added up.
    #[must_use]
    pub fn cost(&self) -> Option<f64> {
        self.details.cost.map(|cost| cost as f64 / PER_DOLLAR)
    }

    /// Up to 80 characters of the first line that the user has said.
    #[must_use]
    pub fn title(&self) -> Option<&str> {
        self.details.title.as_deref()
    }
}

fn time(milliseconds: Option<u64>) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(milliseconds?))
}
