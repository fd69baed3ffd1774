//! Whether a run goes on, is being stopped from outside, or is over.
//!
//! A cancellation and a failing store are kept apart, so that neither erases the other.

use super::opening;
use super::protocol::Outcome;
use crate::error::{Error, ErrorKind};

#[derive(Debug, Default)]
pub(super) struct Course {
    stage: Stage,
    writes: Writes,
}

#[derive(Debug, Default)]
pub(super) enum Stage {
    #[default]
    Going,
    /// It ends once its request and its calls have. Without a cancellation, the store is the cause.
    Halting {
        cancellation: Option<Error>,
        aborted: bool,
    },
    Over(Result<Outcome, Error>),
    Reported,
}

#[derive(Debug, Default)]
pub(super) enum Writes {
    #[default]
    Working,
    /// One failed while a request or a call was under way. That is left to finish, since the store
    /// may be back by then.
    Postponed,
    /// The run ends with this error, and writes no more.
    GivenUp(Error),
}

impl Course {
    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    pub fn writes(&self) -> &Writes {
        &self.writes
    }

    /// False if the run is over, so that this is a cancellation between runs.
    pub fn cancel(&mut self) -> bool {
        let mut error = opening::cancelled();
        match &mut self.stage {
            Stage::Going => {}
            Stage::Halting { cancellation, .. } => {
                cancellation.get_or_insert(error);
                return true;
            }
            // A turn that is about to wait for a person or a result is not over.
            Stage::Over(Err(waiting)) if waiting.kind().is_waiting() => {
                error.0.input = waiting.0.input.take();
            }
            Stage::Over(_) | Stage::Reported => return false,
        }
        self.stage = Stage::Halting { cancellation: Some(error), aborted: false };
        true
    }

    /// `is_busy` is whether a request or a call is under way.
    pub fn stored(&mut self, result: Result<(), Error>, is_busy: bool) {
        self.writes = match result {
            Ok(()) => Writes::Working,
            Err(error) if is_busy && error.kind() == ErrorKind::Store => Writes::Postponed,
            Err(error) => Writes::GivenUp(error),
        };
        if let (Stage::Going, Writes::GivenUp(_)) = (&self.stage, &self.writes) {
            self.stage = Stage::Halting { cancellation: None, aborted: !is_busy };
        }
    }

    /// Has a postponed write tried again.
    pub fn write_again(&mut self) {
        if let Writes::Postponed = self.writes {
            self.writes = Writes::Working;
        }
    }

    /// What was under way has been told to stop.
    pub fn aborted(&mut self) {
        if let Stage::Halting { aborted, .. } = &mut self.stage {
            *aborted = true;
        }
    }

    /// Has a cancellation report the text of the reply that it broke off.
    pub fn keep_partial_text(&mut self, broken: Error) {
        if let Stage::Halting { cancellation: Some(error), .. } = &mut self.stage {
            error.0.partial = broken.0.partial;
        }
    }

    pub fn conclude(&mut self, outcome: Result<Outcome, Error>) {
        self.stage = Stage::Over(outcome);
    }

    /// What to tell the caller. An ending that is not stored gives way to the store's error, which
    /// inherits any input that was to be handed back.
    pub fn report(&mut self) -> Option<Result<Outcome, Error>> {
        let outcome = match std::mem::replace(&mut self.stage, Stage::Reported) {
            Stage::Over(outcome) => Some(outcome),
            _ => None,
        };
        let Writes::GivenUp(error) = &self.writes else { return outcome };
        let mut error = error.clone();
        error.0.input = outcome.and_then(|outcome| outcome.err()?.0.input);
        Some(Err(error))
    }
}
