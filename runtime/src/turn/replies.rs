//! The replies of one run: carrying out the verdict on each, and counting them.

use std::sync::Arc;

use super::attempt::{Attempt, Carryover, SCHEMA_ATTEMPTS};
use super::decision::Review;
use super::draft::{Draft, Scrutiny};
use super::failure::{self, OUT_OF_SERVER_CALL};
use super::judge::{Ending, Flaw, Setback, Verdict, judge};
use super::{compactor, trigger};
use crate::agent::declaration::tidy;
use crate::agent::plan::Plan;
use crate::api::{Response, StopReason, is_blank};
use crate::error::{Error, ErrorKind};
use crate::state::{Answer, Fact, Ledger, Origin, Seal, State, Tries, TurnedDown};
use crate::transcript::{Next, Position};

const DEFAULT_MAX_ROUNDS: u32 = 500;
/// How often the hooks can send a reply back in one turn, and how often a validator can.
const MAX_SENT_BACK: u8 = 2;
const CUT_CALL: &str = "Your last attempt at a reply reached the output limit inside a tool call, \
    so it was discarded and no call ran. Work in smaller steps.";
const REVISE: &str =
    "Your last reply was not accepted, and the user does not get it. Write it anew, as instructed.";

#[derive(Debug, Default)]
pub(super) struct Replies {
    count: u32,
    schema_failures: u32,
    /// Whether a typed answer has to pass a validator.
    validates: bool,
    pub any_sealed: bool,
    pub draft: Option<Draft>,
    /// The model's finished answer, until the caller has it or another reply follows.
    pub answer: Option<Arc<Answer>>,
    /// Where the last reply came from, if that would be the answer but for calls in the background.
    interim: Option<Origin>,
    /// What the validator has against that reply, should it become the answer.
    complaint: Option<String>,
}

impl Replies {
    pub fn new(state: &State, validates: bool) -> Self {
        Self { validates, answer: state.undelivered.clone(), ..Self::default() }
    }

    pub fn tries(&self) -> Tries {
        Tries { rounds: self.count, failures: 0, schema_failures: self.schema_failures }
    }

    pub fn go_on_from(&mut self, tries: Tries) {
        (self.count, self.schema_failures) = (tries.rounds, tries.schema_failures);
    }

    pub fn check_limit(&self, plan: &Plan, state: &State) -> Result<(), Error> {
        let declared = plan.declaration.max_rounds.unwrap_or(DEFAULT_MAX_ROUNDS);
        let limit = state.options.max_rounds.unwrap_or(declared);
        if self.count < limit {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::RoundLimit,
            format!("the turn reached its limit of {limit} rounds"),
        ))
    }

    /// A reply that can be kept becomes the draft. Returns an attempt that goes on with another model.
    pub fn take(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        mut attempt: Box<Attempt>,
        carryover: &mut Carryover,
        got: Box<Response>,
    ) -> Result<Option<Box<Attempt>>, Error> {
        self.count = self.count.saturating_add(1);
        ledger.set_turned_down(
            (got.stop == StopReason::ContextWindowExceeded).then_some(TurnedDown::Rejected),
        );
        if let Some(container) = &got.container {
            ledger.edit_loop_state(|it| it.container = Some(container.clone()));
        }
        match judge(ledger.state(), &attempt.spec, &got) {
            Verdict::Seal(kept) => {
                self.draft = Some(Draft::new(plan, attempt, got, kept, self.validates))
            }
            Verdict::Refused => match attempt.refused(ledger, plan, &got) {
                Ok(()) => return Ok(Some(attempt)),
                Err(error) => failure::recover(ledger, plan, carryover, &attempt.spec, error)?,
            },
            Verdict::Again(why) => {
                attempt.discard(ledger);
                self.again(ledger, why).map_err(|error| attempt.unshown(error))?;
            }
            Verdict::Discard(flaw, error) => {
                attempt.discard(ledger);
                return Err(discarded(ledger, flaw, attempt.unshown(error)));
            }
        }
        Ok(None)
    }

    pub fn reviewed(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        carryover: &mut Carryover,
        review: Review,
    ) -> Result<(), Error> {
        let Some(mut draft) = self.draft.take() else { return Ok(()) };
        let sent_back = &ledger.state().loop_state.sent_back;
        // Nothing can be said while the server finishes a call of its own. What follows a reply that
        // was sent back then is part of that reply, and goes back with it.
        let told = draft.attempt.spec.tail.user.as_ref().is_some_and(|user| !user.extra.is_empty());
        let is_sequel = sent_back.feedback.is_some() && !told;
        let why = match review {
            Review::Accept | Review::Revise(_) if is_sequel => {
                return self.send_back(ledger, carryover, draft, REVISE.into());
            }
            Review::Accept => {
                draft.accept(self.validates);
                self.draft = Some(draft);
                return Ok(());
            }
            Review::Revise(words) if sent_back.revisions < MAX_SENT_BACK => {
                let words = tidy(&words.0);
                let is_new = !is_blank(&words) && !sent_back.demands.contains(&words);
                ledger.edit_loop_state(|it| {
                    it.sent_back.revisions += 1;
                    it.sent_back.demands.extend(is_new.then_some(words));
                });
                return self.send_back(ledger, carryover, draft, REVISE.into());
            }
            Review::Revise(words) => {
                format!(
                    "a hook has not accepted the reply after {MAX_SENT_BACK} revisions: {}",
                    words.0
                )
            }
            Review::Reject(why) => format!("a hook has rejected the reply: {why}"),
        };
        draft.attempt.discard(ledger);
        let error =
            Error::new(ErrorKind::Blocked, why).with_request_id(draft.got.request_id.as_deref());
        failure::recover(ledger, plan, carryover, &draft.attempt.spec, error)
    }

    /// An answer that keeps failing is sealed all the same, as one is that does not fit its type.
    pub fn validated(
        &mut self,
        ledger: &mut Ledger,
        carryover: &mut Carryover,
        check: Result<(), String>,
    ) -> Result<(), Error> {
        let Some(mut draft) = self.draft.take() else { return Ok(()) };
        let Err(complaint) = check else { return self.seal(ledger, carryover, draft) };
        if draft.kept.seal.position.next == Next::Waiting {
            return self.seal(ledger, carryover, draft).map(|()| self.complaint = Some(complaint));
        }
        if let Some(feedback) = complain(ledger, &complaint) {
            return self.send_back(ledger, carryover, draft, feedback);
        }
        let error = draft.reply(ledger.turn_usage().clone()).invalid(&complaint);
        draft.kept.ending = Ending::Fails(error);
        self.seal(ledger, carryover, draft)
    }

    /// Seals the draft, if nobody has to see it any more.
    pub fn seal_passed(
        &mut self,
        ledger: &mut Ledger,
        carryover: &mut Carryover,
    ) -> Result<(), Error> {
        let passed = self.draft.take_if(|draft| draft.stage == Scrutiny::Passed);
        passed.map_or(Ok(()), |draft| self.seal(ledger, carryover, draft))
    }

    /// Ends a turn whose last reply has waited for calls in the background, if all of those have
    /// returned `Later` since. That reply is then the answer, unless the validator has objected to it.
    pub fn stop_waiting(&mut self, ledger: &mut Ledger) {
        let state = ledger.state();
        let Position { next: Next::Waiting, turns, .. } = *state.history.position() else { return };
        if state.has_news() || state.calls.unfinished().next().is_some() {
            return;
        }
        let size = state.size.clone();
        let seal = |next, turns, origin| {
            let position = Position { next, turns, open: Vec::new() };
            Fact::Sealed(Seal { position, origin, size, ..Seal::default() })
        };
        match self.complaint.take().and_then(|complaint| complain(ledger, &complaint)) {
            Some(feedback) => {
                ledger.commit(seal(Next::Interrupted, turns, None));
                ledger.edit_loop_state(|it| it.sent_back.feedback = Some(feedback));
            }
            None => {
                ledger.commit(seal(Next::Rest, turns + 1, self.interim.take()));
                self.answer = ledger.state().last_answer();
            }
        }
    }

    /// What has not been accepted is not kept.
    pub fn drop_draft(&mut self, ledger: &mut Ledger) {
        self.draft.take().into_iter().for_each(|mut draft| draft.attempt.discard(ledger));
    }

    fn send_back(
        &mut self,
        ledger: &mut Ledger,
        carryover: &mut Carryover,
        mut draft: Draft,
        feedback: String,
    ) -> Result<(), Error> {
        draft.attempt.discard(ledger);
        draft.send_back();
        self.seal(ledger, carryover, draft)?;
        ledger.edit_loop_state(|it| it.sent_back.feedback = Some(feedback));
        Ok(())
    }

    fn seal(
        &mut self,
        ledger: &mut Ledger,
        carryover: &mut Carryover,
        draft: Draft,
    ) -> Result<(), Error> {
        let Draft { mut attempt, got, kept, .. } = draft;
        let (context, has_summary) = (kept.seal.size.context, kept.seal.restart);
        let is_interim = kept.seal.position.next == Next::Waiting;
        attempt.kept(ledger, &kept.seal);
        ledger.commit(Fact::Sealed(kept.seal));
        (self.any_sealed, self.schema_failures, self.answer) = (true, 0, None);
        (self.interim, self.complaint) = (is_interim.then(|| Origin::of(&got)), None);
        match has_summary {
            true => compactor::compacted(ledger),
            false => trigger::measured(ledger, context),
        }
        attempt.sealed(ledger, carryover, &got, kept.intact);
        match kept.ending {
            Ending::Continues => {}
            Ending::Finished(blocks) => {
                let (origin, format) = (Origin::of(&got), attempt.spec.format.clone());
                self.answer = (!is_interim).then(|| Arc::new(Answer { blocks, origin, format }));
            }
            Ending::Fails(error) => return Err(error),
        }
        Ok(())
    }

    fn again(&mut self, ledger: &mut Ledger, why: Setback) -> Result<(), Error> {
        match why {
            Setback::NoSummary => compactor::failed(ledger, "the server wrote no summary"),
            Setback::SchemaFailed(error) => {
                self.schema_failures = self.schema_failures.saturating_add(1);
                if self.schema_failures >= SCHEMA_ATTEMPTS {
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}

/// Counts a validator's complaint, and words it for the model. `None` if there have been too many.
fn complain(ledger: &mut Ledger, complaint: &str) -> Option<String> {
    (ledger.state().loop_state.sent_back.complaints < MAX_SENT_BACK).then(|| {
        ledger.edit_loop_state(|it| it.sent_back.complaints += 1);
        format!("Your answer was not accepted: {complaint}\n\nAnswer again.")
    })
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
