//! One `ask`, `proceed` or `compact`: which part acts next, and how it all ends.
//!
//! A turn can take several runs, with approvals, failures and reopenings between them. So whatever
//! a later run needs is in the ledger by the time that this one is over.

use std::sync::Arc;
use std::time::Duration;

use super::attempt::{Attempt, Carryover, Progress};
use super::catalog::{Catalog, Refresh};
use super::compactor::{Compaction, Compactor};
use super::course::{Course, Stage};
use super::protocol::{Goal, Lane, Launch, Outcome, Output};
use super::replies::{Disposition, Replies};
use super::round::{Round, Schedule};
use super::summary::SummaryPlan;
use super::{calls, failure, opening, prefix, request};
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
    /// Steered input that no request could carry, in its error. It is never stored.
    pub unsendable: Option<Error>,
}

#[derive(Debug)]
pub(super) struct Run {
    compact_only: bool,
    pub round: Round,
    pub attempt: Option<Box<Attempt>>,
    carryover: Carryover,
    replies: Replies,
    pub course: Course,
}

/// The next effect. Deciding on one starts nothing, so the decision can be made again after a
/// write, when a change may have come in.
pub(super) enum Step {
    List(Key),
    Check(Vec<Launch>),
    Run(Vec<Launch>),
    Recall(Vec<String>),
    Ask,
    Summarize(Box<SummaryPlan>),
    Resend,
    Sleep(Duration),
    Abort,
    Finish,
    Wait,
}

impl Run {
    pub fn begin(parts: &mut Parts, goal: Goal, options: TurnOptions, retries: Retries) -> Self {
        let Parts { plan, ledger, catalog, compactor, unsendable } = parts;
        let compact_only = matches!(goal, Goal::Compact);
        ledger.begin_turn();
        catalog.expire();
        compactor.set_demanded(compact_only);
        let carryover = Carryover::new(retries, ledger.state().thread);
        let mut course = Course::default();
        if let Err(error) = opening::take_up(ledger, plan, catalog, goal, options, unsendable) {
            course.conclude(Err(error));
        }
        let mut replies = Replies::default();
        replies.answer = ledger.state().undelivered.clone();
        Self { compact_only, round: Round::resumed(), attempt: None, carryover, replies, course }
    }

    /// Whether a request or a call is under way.
    pub fn is_busy(&self) -> bool {
        let in_flight = self.attempt.as_ref().is_some_and(|it| it.progress() == Progress::InFlight);
        in_flight || self.round.is_running()
    }

    pub fn decide(&mut self, parts: &mut Parts) -> Step {
        loop {
            match self.course.stage() {
                Stage::Going => match self.advance(parts) {
                    Ok(Some(step)) => return step,
                    Ok(None) => {}
                    Err(error) => self.conclude(&mut parts.ledger, Err(error)),
                },
                Stage::Halting { aborted: false, .. } => return Step::Abort,
                Stage::Halting { .. } if self.is_busy() => return Step::Wait,
                Stage::Halting { cancellation: Some(error), .. } => {
                    self.conclude_cancelled(parts, error.clone())
                }
                // As far as the journal is concerned, a halt for want of a store is a crash.
                Stage::Halting { .. } | Stage::Over(_) | Stage::Reported => return Step::Finish,
            }
        }
    }

    /// A step, or `None` after making progress without one.
    fn advance(&mut self, parts: &mut Parts) -> Result<Option<Step>, Error> {
        if let Some(attempt) = &self.attempt {
            return match attempt.progress() {
                Progress::ToSend => self.within_cap(parts, Step::Resend),
                Progress::ToSleep(delay) => Ok(Some(Step::Sleep(delay))),
                Progress::InFlight | Progress::Sleeping => Ok(Some(Step::Wait)),
            };
        }
        let Parts { plan, ledger, catalog, compactor, unsendable } = parts;
        if self.round.is_running() {
            let withdrawn = self.round.withdrawn(ledger.state(), catalog);
            return Ok(Some(if withdrawn.is_empty() {
                Step::Wait
            } else {
                Step::Recall(withdrawn)
            }));
        }
        if !self.compact_only {
            if ledger.state().calls.is_answered() {
                unsendable.take().map_or(Ok(()), Err)?;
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
        match compactor.step(ledger, plan, catalog, !self.compact_only) {
            Some(Compaction::Wait) => Ok(Some(Step::Wait)),
            Some(Compaction::Ask(summary)) => self.within_cap(parts, Step::Summarize(summary)),
            None if self.compact_only => {
                compactor.defer_demand(ledger);
                let compacted = ledger.turn_usage().compactions() > 0;
                self.conclude(ledger, Ok(Outcome::Compacted(compacted)));
                Ok(None)
            }
            None => {
                prefix::prepare(ledger, plan, catalog);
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
            Step::Recall(ids) => {
                self.round.recalled(state);
                return Some(Output::Recall(ids));
            }
            Step::Sleep(delay) => {
                self.attempt.as_mut()?.fall_asleep();
                return Some(Output::Sleep(delay));
            }
            Step::Abort => {
                self.course.aborted();
                return Some(Output::Abort);
            }
            Step::Finish => {
                let outcome = self.course.report()?;
                if let Ok(Outcome::Reply(_)) = outcome {
                    self.replies.answer = None;
                }
                return Some(Output::Done(outcome));
            }
            Step::Summarize(summary) if summary.background => {
                let mut spec = summary.request(plan, state);
                spec.fast &= !self.carryover.stepped_down;
                let request = wire::encode(plan, state, &spec, Thread::None);
                compactor.begin_in_background(plan, state, *summary, spec);
                return Some(Output::Send(Lane::Background, Box::new(request)));
            }
            Step::Summarize(summary) => Some(compactor.begin_in_foreground(plan, state, *summary)),
            Step::Ask => {
                Some(request::next(plan, state, catalog, Purpose::Turn, !self.replies.any_sealed))
            }
            Step::Resend => None,
        };
        if let Some(spec) = spec {
            self.attempt = Some(Attempt::new(spec, &self.carryover));
        }
        let request = self.attempt.as_mut()?.send(plan, state, &mut self.carryover);
        Some(Output::Send(Lane::Foreground, Box::new(request)))
    }

    /// Takes the end of the request in the foreground.
    pub fn responded(&mut self, parts: &mut Parts, got: Result<Box<Response>, Failure>) {
        let Some(mut attempt) = self.attempt.take() else { return };
        let Parts { plan, ledger, .. } = parts;
        let got = match got {
            Ok(response) => {
                attempt.received(ledger, plan, &response);
                if attempt.lost_its_thread(ledger, &mut self.carryover, &response) {
                    return self.attempt = Some(attempt);
                }
                Ok(response)
            }
            Err(failure) => {
                let error = attempt.broke_off(ledger, plan, failure);
                let is_halting = matches!(self.course.stage(), Stage::Halting { .. });
                // A run that is being dropped gives up its request too.
                if is_halting || error.kind() == ErrorKind::Cancelled {
                    return self.course.keep_partial_text(error);
                }
                match attempt.retry(ledger, plan, &mut self.carryover, error) {
                    Ok(()) => return self.attempt = Some(attempt),
                    Err(error) => Err(error),
                }
            }
        };
        if let Err(error) = self.settle(parts, attempt, got) {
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
                    self.attempt = again.map(|spec| Attempt::new(spec, &self.carryover));
                    Ok(())
                }
                Err(error) if self.compact_only => Err(error),
                // A turn goes on with the whole history.
                Err(_) => Ok(()),
            };
        }
        let got = match got {
            Ok(got) => got,
            Err(error) => {
                return failure::recover(ledger, plan, &mut self.carryover, &attempt.spec, error);
            }
        };
        match self.replies.take(ledger, plan, &mut attempt, &mut self.carryover, &got)? {
            Disposition::Sealed => self.round = Round::default(),
            Disposition::LeftOut => {}
            Disposition::PassedOn => self.attempt = Some(attempt),
        }
        Ok(())
    }

    /// The run is over, whether or not it got to its ending. Nothing of it is in flight any more.
    pub fn end(mut self, parts: &mut Parts) {
        if let Stage::Halting { cancellation: Some(error), .. } = self.course.stage() {
            // A cancellation counts even though nobody waits for it to be reported.
            self.conclude_cancelled(parts, error.clone());
        }
        self.hand_over(&mut parts.ledger, false);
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

    /// An answer that is finished already is given all the same.
    fn conclude_cancelled(&mut self, parts: &mut Parts, error: Error) {
        let Parts { plan, ledger, .. } = parts;
        if self.compact_only {
            self.conclude(ledger, Err(error));
        } else if !self.finish(ledger) {
            self.conclude(ledger, Err(error));
            calls::abandon(ledger, plan, "the turn was cancelled");
        }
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
        self.hand_over(ledger, matches!(outcome, Ok(Outcome::Reply(_))));
        self.course.conclude(outcome);
    }

    /// Records what the next run is to find. That includes the answer, unless this run `answers`.
    fn hand_over(&mut self, ledger: &mut Ledger, answers: bool) {
        self.round.release(ledger);
        if ledger.state().thread != self.carryover.thread {
            ledger.commit(Fact::Thread(self.carryover.thread));
        }
        if !answers && self.replies.answer.is_some() && ledger.state().undelivered.is_none() {
            ledger.commit(Fact::Undelivered(self.replies.answer.clone()));
        }
    }
}
