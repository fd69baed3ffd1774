//! One `ask`, `proceed` or `compact`: which part acts next, and how it all ends.
//!
//! A turn can take several runs, with approvals, failures and reopenings between them. So whatever
//! a later run needs is in the ledger by the time that this one is over.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::attempt::{Attempt, Carryover, Stage};
use super::catalog::{Catalog, Refresh};
use super::compactor::{Compaction, Compactor};
use super::protocol::{Goal, Lane, Launch, Outcome, Output};
use super::replies::{Disposition, Replies};
use super::round::{Round, Schedule};
use super::summary::SummaryPlan;
use super::{calls, deploy, failure, opening, request};
use crate::agent::plan::Plan;
use crate::agent::tool::Key;
use crate::api::Response;
use crate::error::{Error, ErrorKind};
use crate::state::{Fact, Ledger, Phase, Reply, Thread, TurnOptions};
use crate::wire::{self, Failure, Purpose, Retries};

/// The parts that outlast a run.
#[derive(Debug)]
pub(super) struct Parts {
    pub plan: Arc<Plan>,
    pub ledger: Ledger,
    pub catalog: Catalog,
    pub compactor: Compactor,
    /// Why steered input was refused. It is not stored, and goes back to the caller at once.
    pub refusals: VecDeque<Error>,
}

#[derive(Debug)]
pub(super) struct Run {
    compact_only: bool,
    pub round: Round,
    pub attempt: Option<Box<Attempt>>,
    carryover: Carryover,
    replies: Replies,
    halt: Option<Halt>,
    outcome: Option<Result<Outcome, Error>>,
}

/// A run that is being stopped from outside. It ends once its request and its calls have.
#[derive(Debug)]
struct Halt {
    error: Error,
    aborted: bool,
}

/// The next effect. Deciding on one changes nothing outside the ledger, so the decision can be
/// made again after a write, when a change may have come in.
pub(super) enum Step {
    List(Key),
    Check(Vec<Launch>),
    Run(Vec<Launch>),
    Ask,
    Summarize(SummaryPlan),
    Resend,
    Sleep(Duration),
    Abort,
    Finish,
    Wait,
}

impl Run {
    pub fn begin(parts: &mut Parts, goal: Goal, options: TurnOptions, retries: Retries) -> Self {
        let Parts { plan, ledger, catalog, compactor, .. } = parts;
        let compact_only = matches!(goal, Goal::Compact);
        ledger.begin_turn();
        catalog.expire();
        compactor.set_demanded(compact_only);
        let carryover = Carryover { retries, thread: ledger.state().thread, stepped_down: false };
        let refusal = opening::take_up(ledger, plan, catalog, goal, options).err();
        let mut replies = Replies::default();
        replies.answer = ledger.state().undelivered.clone();
        let (round, outcome) = (Round::resumed(), refusal.map(Err));
        Self { compact_only, round, attempt: None, carryover, replies, halt: None, outcome }
    }

    pub fn decide(&mut self, parts: &mut Parts) -> Step {
        loop {
            if self.outcome.is_some() {
                return Step::Finish;
            }
            match self.advance(parts) {
                Ok(Some(step)) => return step,
                Ok(None) => {}
                Err(error) => self.conclude(&mut parts.ledger, Err(error)),
            }
        }
    }

    /// A step, or `None` after making progress without one.
    fn advance(&mut self, parts: &mut Parts) -> Result<Option<Step>, Error> {
        if self.halt.is_some() {
            return self.wind_down(parts);
        }
        if let Some(attempt) = &self.attempt {
            return match attempt.stage {
                Stage::ToSend => self.within_cap(parts, Step::Resend),
                Stage::ToSleep(delay) => Ok(Some(Step::Sleep(delay))),
                Stage::InFlight | Stage::Sleeping => Ok(Some(Step::Wait)),
            };
        }
        if self.round.is_running() {
            return Ok(Some(Step::Wait));
        }
        let Parts { plan, ledger, catalog, compactor, refusals } = parts;
        if !self.compact_only {
            if ledger.state().calls.is_answered() {
                refusals.pop_front().map_or(Ok(()), Err)?;
            }
            if self.finish(ledger) {
                return Ok(None);
            }
            match catalog.refresh() {
                Some(Refresh::List(slot)) => return Ok(Some(Step::List(slot))),
                Some(Refresh::Wait) => return Ok(Some(Step::Wait)),
                None => {}
            }
            if !ledger.state().calls.is_answered() {
                return match self.round.schedule(ledger, plan, catalog) {
                    Schedule::Progressed => Ok(None),
                    Schedule::Check(calls) => Ok(Some(Step::Check(calls))),
                    Schedule::Run(calls) => Ok(Some(Step::Run(calls))),
                    Schedule::Held(error) => Err(error),
                };
            }
            self.replies.check_limit(plan)?;
        }
        match compactor.step(ledger, plan, !self.compact_only) {
            Some(Compaction::Wait) => Ok(Some(Step::Wait)),
            Some(Compaction::Ask(summary)) => self.within_cap(parts, Step::Summarize(summary)),
            None if self.compact_only => {
                compactor.defer_demand(ledger);
                let compacted = ledger.turn_usage().compactions() > 0;
                self.conclude(ledger, Ok(Outcome::Compacted(compacted)));
                Ok(None)
            }
            None => {
                deploy::adopt_prefix(ledger, plan);
                self.within_cap(parts, Step::Ask)
            }
        }
    }

    /// `step`, which sends a request, unless a cap forbids that.
    fn within_cap(&self, parts: &Parts, step: Step) -> Result<Option<Step>, Error> {
        let Parts { plan, ledger, compactor, .. } = parts;
        let usual = ledger.state().model(plan);
        let (model, fast) = match &self.attempt {
            Some(attempt) => (attempt.spec.model, attempt.spec.fast),
            None => (usual, request::is_fast(plan, &usual) && !self.carryover.stepped_down),
        };
        ledger.meter().check(&model, fast)?;
        Ok(Some(if compactor.may_reach_cap(ledger, plan) { Step::Wait } else { step }))
    }

    /// Turns a step into an output, once everything ahead of it is stored and shown.
    pub fn start(&mut self, parts: &mut Parts, step: Step) -> Option<Output> {
        let Parts { plan, ledger, catalog, compactor, .. } = parts;
        let state = ledger.state();
        let spec = match step {
            Step::Wait => return None,
            Step::Check(calls) => return Some(Output::Check(calls)),
            Step::List(slot) => {
                catalog.listing_began();
                return Some(Output::List(slot));
            }
            Step::Run(calls) => {
                self.round.launched(ledger, &calls);
                return Some(Output::Run(calls));
            }
            Step::Sleep(delay) => {
                self.attempt.as_mut()?.stage = Stage::Sleeping;
                return Some(Output::Sleep(delay));
            }
            Step::Abort => {
                self.halt.as_mut()?.aborted = true;
                return Some(Output::Abort);
            }
            Step::Finish => {
                if let Some(Ok(Outcome::Reply(_))) = self.outcome {
                    self.replies.answer = None;
                }
                return self.outcome.take().map(Output::Done);
            }
            Step::Summarize(summary) if summary.background => {
                let mut spec = summary.request(plan, state);
                spec.fast &= !self.carryover.stepped_down;
                let request = wire::encode(plan, state, &spec, Thread::None);
                compactor.begin_in_background(plan, state, summary, spec);
                return Some(Output::Send(Lane::Background, request));
            }
            Step::Summarize(summary) => Some(compactor.begin_in_foreground(plan, state, summary)),
            Step::Ask => {
                Some(request::next(plan, state, catalog, Purpose::Turn, !self.replies.any_sealed))
            }
            Step::Resend => None,
        };
        if let Some(spec) = spec {
            self.attempt = Some(Attempt::new(spec, &self.carryover));
        }
        let request = self.attempt.as_mut()?.send(plan, state, &mut self.carryover);
        Some(Output::Send(Lane::Foreground, request))
    }

    /// Takes the end of the request in the foreground.
    pub fn responded(&mut self, parts: &mut Parts, got: Result<Box<Response>, Failure>) {
        let Some(mut attempt) = self.attempt.take() else { return };
        let Parts { plan, ledger, .. } = parts;
        let got = match got {
            Ok(response) => {
                attempt.received(ledger, plan, &response);
                Ok(response)
            }
            Err(failure) => {
                let mut error = attempt.broke_off(ledger, plan, failure);
                if let Some(halt) = &mut self.halt {
                    halt.error.0.partial = error.0.partial.take();
                    return;
                } else if error.kind() == ErrorKind::Cancelled {
                    // The run is being dropped.
                    return;
                }
                match attempt.retry(ledger, plan, &mut self.carryover, error) {
                    Ok(()) => return self.attempt = Some(attempt),
                    Err(error) => Err(error),
                }
            }
        };
        if let Err(error) = self.settle(parts, attempt, got)
            && !self.is_store_down()
        {
            self.conclude(&mut parts.ledger, Err(error));
        }
    }

    /// Hands a request that is not retried to the part that asked for it.
    fn settle(
        &mut self,
        parts: &mut Parts,
        mut attempt: Box<Attempt>,
        got: Result<Box<Response>, Error>,
    ) -> Result<(), Error> {
        let Parts { plan, ledger, compactor, .. } = parts;
        if attempt.spec.purpose != Purpose::Turn {
            let got = got.as_deref().map_err(Error::clone);
            return match compactor.answered(ledger, plan, &attempt.spec, got) {
                Ok(again) => {
                    Ok(self.attempt = again.map(|spec| Attempt::new(spec, &self.carryover)))
                }
                // A turn goes on with the whole history.
                Err(error) => {
                    if self.compact_only {
                        Err(error)
                    } else {
                        Ok(())
                    }
                }
            };
        }
        let got = match got {
            Ok(got) => got,
            Err(error) => return failure::recover(ledger, plan, &attempt.spec, error),
        };
        match self.replies.take(ledger, plan, &mut attempt, &mut self.carryover, &got)? {
            Disposition::Sealed => self.round = Round::default(),
            Disposition::LeftOut => {}
            Disposition::PassedOn => self.attempt = Some(attempt),
        }
        Ok(())
    }

    pub fn cancel(&mut self) {
        // A turn that is about to wait for a person is not over.
        let waits = |it: &mut Result<_, Error>| {
            it.as_ref().is_err_and(|it| it.kind() == ErrorKind::ApprovalNeeded)
        };
        let mut error = opening::cancelled();
        error.0.input = self.outcome.take_if(waits).and_then(|waiting| waiting.err()?.0.input);
        if self.outcome.is_none() {
            self.halt.get_or_insert(Halt { error, aborted: false });
        }
    }

    /// Ends the run with the store's `error`, which inherits any input that was to be handed back.
    pub fn store_failed(&mut self, ledger: &mut Ledger, mut error: Error) {
        if let Some(Err(earlier)) = &mut self.outcome.take() {
            error.0.input = earlier.0.input.take();
        }
        ledger.forget_news();
        self.halt = Some(Halt { error, aborted: false });
    }

    /// Whether the run ends for want of a store, so that no more is to be written.
    pub fn is_store_down(&self) -> bool {
        self.halt.as_ref().is_some_and(|halt| halt.error.kind() != ErrorKind::Cancelled)
    }

    /// The run is over, whether or not it got to its ending. Nothing of it is in flight any more.
    pub fn end(mut self, parts: &mut Parts) {
        if let Some(halt) = &mut self.halt {
            // A cancellation counts even though nobody waits for it to be reported.
            halt.aborted = true;
            self.decide(parts);
        }
        self.outcome = None;
        self.hand_over(&mut parts.ledger);
    }

    /// Ends the turn if the model has finished, and no words of the user have come in since.
    fn finish(&mut self, ledger: &mut Ledger) -> bool {
        let answer =
            self.replies.answer.clone().filter(|_| ledger.state().outbox.inputs.is_empty());
        let Some(answer) = answer else { return false };
        let reply = Reply::new(answer, ledger.turn_usage().clone());
        self.conclude(ledger, Ok(Outcome::Reply(reply)));
        true
    }

    fn wind_down(&mut self, parts: &mut Parts) -> Result<Option<Step>, Error> {
        let Parts { plan, ledger, .. } = parts;
        let Some(Halt { error, aborted: true }) = &self.halt else { return Ok(Some(Step::Abort)) };
        let in_flight = self.attempt.as_ref().is_some_and(|it| it.stage == Stage::InFlight);
        if in_flight || self.round.is_running() {
            return Ok(Some(Step::Wait));
        }
        let error = error.clone();
        if self.is_store_down() {
            // As far as the journal is concerned, this is a crash.
            self.outcome = Some(Err(error));
        } else if self.compact_only || !self.finish(ledger) {
            self.conclude(ledger, Err(error));
            if !self.compact_only {
                calls::abandon(ledger, plan, "the turn was cancelled");
            }
        }
        Ok(None)
    }

    fn conclude(&mut self, ledger: &mut Ledger, outcome: Result<Outcome, Error>) {
        let phase = match outcome.as_ref().map_err(Error::kind) {
            Ok(_) => Phase::Finished,
            Err(ErrorKind::ApprovalNeeded) => Phase::AwaitingApproval,
            Err(ErrorKind::Cancelled) => Phase::Cancelled,
            Err(_) => Phase::Failed,
        };
        if !self.compact_only {
            ledger.commit(Fact::Phase(phase));
        }
        self.outcome = Some(outcome);
        self.hand_over(ledger);
    }

    /// Records what the next run is to find.
    fn hand_over(&mut self, ledger: &mut Ledger) {
        self.round.release(ledger);
        if ledger.state().thread != self.carryover.thread {
            ledger.commit(Fact::Thread(self.carryover.thread));
        }
        let is_due = !matches!(self.outcome, Some(Ok(Outcome::Reply(_))));
        if is_due && self.replies.answer.is_some() && ledger.state().undelivered.is_none() {
            ledger.commit(Fact::Undelivered(self.replies.answer.clone()));
        }
    }
}
