//! The replies of one run: carrying out the verdict on each, and counting them.

use std::sync::Arc;

use super::attempt::{Attempt, Carryover, SCHEMA_ATTEMPTS};
use super::failure::{self, OUT_OF_SERVER_CALL};
use super::judge::{Ending, Flaw, Kept, Setback, Verdict, judge};
use super::{compactor, trigger};
use crate::agent::plan::Plan;
use crate::api::{Response, StopReason};
use crate::error::{Error, ErrorKind};
use crate::state::{Answer, Fact, Ledger, TurnedDown};

const DEFAULT_MAX_ROUNDS: u32 = 500;
const CUT_CALL: &str = "Your last attempt at a reply reached the output limit inside a tool call, \
    so it was discarded and no call ran. Work in smaller steps.";

#[derive(Debug, Default)]
pub(super) struct Replies {
    count: u32,
    schema_failures: u32,
    pub any_sealed: bool,
    /// The model's finished answer, until the caller has it or another reply follows.
    pub answer: Option<Arc<Answer>>,
}

/// What has become of a reply that did not end the turn with an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Disposition {
    Sealed,
    LeftOut,
    /// Its attempt goes on, with another model.
    PassedOn,
}

impl Replies {
    pub fn check_limit(&self, plan: &Plan) -> Result<(), Error> {
        let limit = plan.declaration.max_rounds.unwrap_or(DEFAULT_MAX_ROUNDS);
        if self.count < limit {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::RoundLimit,
            format!("the turn reached its limit of {limit} rounds"),
        ))
    }

    pub fn take(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        attempt: &mut Attempt,
        carryover: &mut Carryover,
        got: &Response,
    ) -> Result<Disposition, Error> {
        self.count += 1;
        ledger.set_turned_down(
            (got.stop == StopReason::ContextWindowExceeded).then_some(TurnedDown::Rejected),
        );
        if let Some(container) = &got.container {
            ledger.edit_loop_state(|it| it.container = Some(container.clone()));
        }
        match judge(ledger.state(), &attempt.spec, got) {
            Verdict::Seal(kept) => {
                self.seal(ledger, attempt, carryover, got, *kept).map(|()| Disposition::Sealed)
            }
            Verdict::Refused => match attempt.refused(ledger, plan, got) {
                Ok(()) => Ok(Disposition::PassedOn),
                Err(error) => failure::recover(ledger, plan, carryover, &attempt.spec, error)
                    .map(|()| Disposition::LeftOut),
            },
            Verdict::Again(why) => {
                attempt.discard(ledger);
                self.again(ledger, why).map(|()| Disposition::LeftOut)
            }
            Verdict::Discard(flaw, error) => {
                attempt.discard(ledger);
                Err(discarded(ledger, flaw, error))
            }
        }
    }

    fn seal(
        &mut self,
        ledger: &mut Ledger,
        attempt: &Attempt,
        carryover: &mut Carryover,
        got: &Response,
        kept: Kept,
    ) -> Result<(), Error> {
        let context = kept.seal.size.context;
        ledger.commit(Fact::Sealed(kept.seal));
        (self.any_sealed, self.schema_failures, self.answer) = (true, 0, None);
        match kept.summary {
            Some(summary) => compactor::compacted(ledger, summary),
            None => trigger::measured(ledger, context),
        }
        attempt.sealed(ledger, carryover, got, kept.intact);
        match kept.ending {
            Ending::Continues => {}
            Ending::Finished(blocks) => {
                let (model, request_id) = (got.model.clone(), got.request_id.clone());
                let format = attempt.spec.format.clone();
                self.answer = Some(Arc::new(Answer { blocks, model, request_id, format }));
            }
            Ending::Limit(error) => return Err(error),
        }
        Ok(())
    }

    fn again(&mut self, ledger: &mut Ledger, why: Setback) -> Result<(), Error> {
        match why {
            Setback::NoSummary => compactor::failed(ledger, "the server wrote no summary"),
            Setback::SchemaFailed(error) => {
                self.schema_failures += 1;
                if self.schema_failures >= SCHEMA_ATTEMPTS {
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}

/// Prepares the way on from a reply that was left out. The outbox stays whole.
fn discarded(ledger: &mut Ledger, flaw: Flaw, error: Error) -> Error {
    match flaw {
        Flaw::CutCall if !ledger.state().outbox.reminders.iter().any(|text| text == CUT_CALL) => {
            ledger.commit(Fact::Reminded(CUT_CALL.into()));
        }
        Flaw::ServerCallOpen => {
            ledger.set_turned_down(Some(TurnedDown::Rejected));
            return error.with_way_on(Some(OUT_OF_SERVER_CALL));
        }
        Flaw::CutCall | Flaw::Unusable => {}
    }
    error
}
