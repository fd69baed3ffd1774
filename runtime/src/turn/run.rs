//! One `ask`, `proceed` or `compact`: which part acts next, and how it all ends.
//!
//! A turn can take several runs, with approvals, failures and reopenings between them. So whatever
//! a later run needs is in the ledger by the time that this one is over.

use std::sync::Arc;

use super::attempt::{Attempt, Carryover, Progress};
use super::catalog::{Catalog, Refresh};
use super::compactor::{Compaction, Compactor};
use super::course::{Course, Stage};
use super::decision::Review;
use super::draft::Scrutiny;
use super::interruption::{self, Interruption};
use super::protocol::{Attendance, Goal, Lane, Outcome, Output};
use super::replies::Replies;
use super::round::{Round, Schedule};
use super::step::Step;
use super::vetting::Vet;
use super::{calls, failure, opening, prefix, request};
use crate::agent::plan::Plan;
use crate::api::{BatchItem, Response};
use crate::error::{Error, ErrorKind};
use crate::state::{Audience, Event, Fact, Ledger, Phase, Reply, Thread, TurnOptions};
use crate::transcript::Next;
use crate::wire::{self, Failure, Purpose, Retries};

const STILL_QUEUED: &str = "the request is still in its batch, and `proceed()` collects the reply";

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
    interruption: Option<Interruption>,
    /// The error that it ends with, once no call runs in the background any more.
    failure: Option<Error>,
    /// Whether a change is on its way through the hooks.
    pub is_screening: bool,
    /// Whether the reply that is being dealt with has come from a batch.
    has_collected: bool,
    pub course: Course,
}

impl Run {
    pub fn begin(
        parts: &mut Parts,
        goal: Goal,
        options: TurnOptions,
        Attendance { validates, watches }: Attendance,
        retries: Retries,
    ) -> Self {
        let Parts { plan, ledger, catalog, compactor, unsendable } = parts;
        let compact_only = matches!(goal, Goal::Compact(_));
        ledger.begin_run(match (watches, compact_only) {
            (true, _) => Audience::Watchers,
            (false, true) => Audience::NextRun,
            (false, false) => Audience::Nobody,
        });
        catalog.expire();
        compactor.begin_run(&goal);
        let carryover = Carryover::new(retries, ledger.state().thread);
        let mut course = Course::default();
        if let Err(error) = opening::take_up(ledger, plan, catalog, goal, options, unsendable) {
            course.conclude(Err(error));
        }
        let (round, replies) = (Round::resumed(), Replies::new(ledger.state(), validates));
        Self {
            compact_only,
            round,
            attempt: None,
            carryover,
            replies,
            interruption: None,
            failure: None,
            is_screening: false,
            has_collected: false,
            course,
        }
    }

    /// Whether a request or a call is under way.
    pub fn is_busy(&self) -> bool {
        self.is_held_up() || self.round.has_background()
    }

    /// Likewise, but not in the background.
    fn is_held_up(&self) -> bool {
        let in_flight = self.attempt.as_ref().is_some_and(|it| it.progress() == Progress::InFlight);
        in_flight || self.round.is_running()
    }

    pub fn decide(&mut self, parts: &mut Parts) -> Step {
        loop {
            match self.course.stage() {
                Stage::Going => match self.advance(parts) {
                    Ok(Some(step)) => return step,
                    Ok(None) => {}
                    Err(error) => self.fail(&mut parts.ledger, error),
                },
                Stage::Halting { .. } if self.replies.draft.is_some() => {
                    self.replies.drop_draft(&mut parts.ledger);
                }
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
        if let Some(draft) = &self.replies.draft {
            let is_out = draft.stage == Scrutiny::InReview;
            return Ok(Some(if is_out { Step::Wait } else { Step::Submit }));
        }
        if let Some(interruption) = self.interruption {
            return Ok(self.carry_out(parts, interruption));
        }
        if self.failure.is_some() && self.round.has_background() {
            return Ok(Some(Step::Wait));
        }
        self.failure.take().map_or(Ok(()), Err)?;
        if let Some(attempt) = &self.attempt {
            return match attempt.progress() {
                Progress::ToSend => self.within_cap(parts, Step::Resend),
                Progress::ToSleep(delay) => Ok(Some(Step::Sleep(delay))),
                Progress::InFlight | Progress::Sleeping => Ok(Some(Step::Wait)),
            };
        }
        let Parts { plan, ledger, catalog, compactor, unsendable } = parts;
        if let Some(sent) = ledger.state().submission.as_ref().filter(|_| !self.compact_only) {
            self.attempt = Some(Attempt::collecting(plan, ledger.state(), sent, &self.carryover));
            self.replies.go_on_from(sent.tries);
            return Ok(Some(Step::Resend));
        }
        if self.round.is_under_way() {
            let withdrawn = self.round.withdrawn(ledger.state(), catalog);
            if !withdrawn.is_empty() {
                return Ok(Some(Step::Recall(withdrawn)));
            }
            let calls = self.round.dequeue(ledger, plan, catalog);
            if !calls.is_empty() {
                return Ok(Some(Step::Run(calls)));
            } else if self.round.is_under_way() {
                return Ok(Some(Step::Wait));
            }
        }
        if self.is_screening || self.round.vetting.is_consulting {
            return Ok(Some(Step::Wait));
        }
        if !self.compact_only {
            if ledger.state().calls.is_answered() {
                unsendable.take().map_or(Ok(()), Err)?;
            }
            self.replies.stop_waiting(ledger);
            if self.finish(ledger) {
                return Ok(None);
            }
            match catalog.refresh() {
                Some(Refresh::List(slot)) => return Ok(Some(Step::List(slot))),
                Some(Refresh::Wait) => return Ok(Some(Step::Wait)),
                None => {}
            }
            if self.round.due(ledger.state()).next().is_some() {
                return match self.round.schedule(ledger, plan, catalog) {
                    Schedule::Progressed => Ok(None),
                    Schedule::Vet(vet) => Ok(Some(Step::Vet(vet))),
                    Schedule::Run(calls) => Ok(Some(Step::Run(calls))),
                    Schedule::Hold(id, limit) => Ok(Some(Step::Hold(id, limit))),
                    Schedule::Held(error) if !self.round.has_background() => Err(error),
                    Schedule::Held(_) | Schedule::Full => Ok(Some(Step::Wait)),
                };
            }
            if ledger.state().history.position().next == Next::Waiting && !ledger.state().has_news()
            {
                return Ok(Some(Step::Wait));
            }
            self.replies.check_limit(plan, ledger.state())?;
            request::switch_model(ledger);
        }
        if catalog.has_unread_texts() {
            return Ok(Some(Step::Read));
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

    /// Has the run stop what is under way. False if it is not a turn in progress.
    pub fn interrupt(&mut self, ends_turn: bool) -> bool {
        if self.compact_only || !matches!(self.course.stage(), Stage::Going) {
            return false;
        }
        // A summary would only have to be asked for again.
        if ends_turn || self.attempt.as_ref().is_none_or(|it| it.spec.purpose == Purpose::Turn) {
            let new = Interruption { ends_turn, is_signalled: false };
            self.interruption.get_or_insert(new).ends_turn = ends_turn;
        }
        true
    }

    fn carry_out(&mut self, parts: &mut Parts, interruption: Interruption) -> Option<Step> {
        if !interruption.is_signalled {
            return Some(Step::Interrupt);
        } else if self.is_held_up() {
            return Some(Step::Wait);
        }
        let Parts { plan, ledger, catalog, .. } = parts;
        self.round.release(ledger);
        self.round.succeed();
        (self.interruption, self.attempt) = (None, None);
        catalog.expire();
        calls::abandon_reply(ledger, plan, "the user interrupted");
        if interruption.ends_turn {
            self.course.cancel();
        } else {
            ledger.end_submission();
        }
        None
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
        if let Step::Summarize(_) = step {
            ledger.emit(Event::Compacting);
        }
        let state = ledger.state();
        let spec = match step {
            Step::Wait => return None,
            Step::Read => return Some(Output::Read),
            Step::Vet(Vet::Check(calls)) => return Some(Output::Check(calls)),
            Step::Vet(Vet::Consult(calls)) => {
                self.round.vetting.is_consulting = true;
                return Some(Output::Consult(calls));
            }
            Step::Submit => return Some(self.replies.draft.as_mut()?.submit(ledger.turn_usage())),
            Step::Interrupt => {
                self.interruption.as_mut()?.is_signalled = true;
                return Some(Output::Interrupt);
            }
            Step::List(slot) => {
                catalog.listing_began();
                return Some(Output::List(slot));
            }
            Step::Run(calls) => {
                self.round.launched(ledger, &calls);
                return Some(Output::Run(calls));
            }
            Step::Hold(id, limit) => return Some(Output::Hold(id, limit)),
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
                let mut spec = summary.request(plan, state, None);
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
            self.attempt = Some(Attempt::new(plan, spec, &self.carryover));
            catalog.expire_texts();
        }
        let request = self.attempt.as_mut()?.send(plan, state, &mut self.carryover);
        Some(Output::Send(Lane::Foreground, Box::new(request)))
    }

    pub fn queued(&self, ledger: &mut Ledger, item: BatchItem) {
        if let Some(attempt) = &self.attempt {
            attempt.queued(ledger, item, self.replies.tries());
        }
    }

    /// Takes the end of the request in the foreground.
    pub fn responded(&mut self, parts: &mut Parts, got: Result<Box<Response>, Failure>) {
        let Some(mut attempt) = self.attempt.take() else { return };
        let Parts { plan, ledger, .. } = parts;
        let is_interrupted = self.interruption.is_some() && attempt.spec.purpose == Purpose::Turn;
        let got = match got {
            Err(failure) if is_interrupted => {
                interruption::salvage(ledger.state(), &attempt.spec, failure)
            }
            got => got,
        };
        let got = match got {
            Ok(response) => {
                self.has_collected = response.is_batched;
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
                // What goes wrong with fetching a result says nothing about the request.
                if attempt.spec.purpose == Purpose::Turn && ledger.state().submission.is_some() {
                    return match attempt.back_off(ledger, &self.carryover, error) {
                        Ok(()) => self.attempt = Some(attempt),
                        Err(error) => self.fail(ledger, error.with_way_on(Some(STILL_QUEUED))),
                    };
                }
                match attempt.retry(ledger, plan, &mut self.carryover, error) {
                    Ok(()) => return self.attempt = Some(attempt),
                    Err(error) => Err(error),
                }
            }
        };
        let settled = self.settle(parts, attempt, got);
        self.go_on(&mut parts.ledger, settled);
    }

    pub fn reviewed(&mut self, Parts { plan, ledger, .. }: &mut Parts, review: Review) {
        let reviewed = self.replies.reviewed(ledger, plan, &mut self.carryover, review);
        self.go_on(ledger, reviewed);
    }

    pub fn validated(&mut self, ledger: &mut Ledger, check: Result<(), String>) {
        let validated = self.replies.validated(ledger, &mut self.carryover, check);
        self.go_on(ledger, validated);
    }

    /// Seals a draft that has passed, unless the `result` of the last step ends the run.
    fn go_on(&mut self, ledger: &mut Ledger, result: Result<(), Error>) {
        let result = result.and_then(|()| self.replies.seal_passed(ledger, &mut self.carryover));
        // Until a result of a batch is kept or given up, a crash has it collected again.
        if self.has_collected && self.replies.draft.is_some() {
            ledger.note_submission_billed();
        } else if std::mem::take(&mut self.has_collected) {
            ledger.end_submission();
        }
        if let Err(error) = result {
            self.fail(ledger, error);
        }
    }

    /// A call in the background is left to finish, so that its work is not lost.
    fn fail(&mut self, ledger: &mut Ledger, error: Error) {
        match self.round.has_background() {
            true => (self.failure, self.attempt) = (Some(error), None),
            false => self.conclude(ledger, Err(error)),
        }
    }

    /// Hands a request that is not retried to the part that asked for it.
    fn settle(
        &mut self,
        parts: &mut Parts,
        attempt: Box<Attempt>,
        got: Result<Box<Response>, Error>,
    ) -> Result<(), Error> {
        let Parts { plan, ledger, compactor, .. } = parts;
        if attempt.spec.purpose != Purpose::Turn {
            let got = got.as_deref().map_err(Error::clone);
            return match compactor.answered(ledger, plan, &attempt.spec, got) {
                Ok(again) => {
                    self.attempt = again.map(|spec| Attempt::new(plan, spec, &self.carryover));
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
        self.round.succeed();
        self.attempt = self.replies.take(ledger, plan, attempt, &mut self.carryover, got)?;
        Ok(())
    }

    /// The run is over, whether or not it got to its ending. Nothing of it is in flight any more.
    pub fn end(mut self, parts: &mut Parts) {
        // An interruption or a cancellation counts even though nobody waits for it to be reported.
        if let (Some(interruption), Stage::Going) = (self.interruption, self.course.stage()) {
            self.carry_out(parts, Interruption { is_signalled: true, ..interruption });
        }
        if let Stage::Halting { cancellation: Some(error), .. } = self.course.stage() {
            self.conclude_cancelled(parts, error.clone());
        }
        self.hand_over(&mut parts.ledger, false);
    }

    /// Ends the turn if the model has finished, and no words of the user have come in since.
    fn finish(&mut self, ledger: &mut Ledger) -> bool {
        let is_over = ledger.state().outbox.inputs.is_empty();
        let Some(answer) = self.replies.answer.clone().filter(|_| is_over) else { return false };
        let reply = Reply::new(answer, ledger.turn_usage().clone());
        self.conclude(ledger, Ok(Outcome::Reply(reply)));
        true
    }

    /// An answer that is finished already is given all the same.
    fn conclude_cancelled(&mut self, parts: &mut Parts, mut error: Error) {
        let Parts { plan, ledger, .. } = parts;
        error.0.input = error.0.input.take().or_else(|| self.failure.take()?.0.input);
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
            Err(kind) if kind.is_waiting() => Phase::Waiting,
            Err(ErrorKind::Cancelled) => Phase::Cancelled,
            Err(kind) => Phase::Failed(kind),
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
