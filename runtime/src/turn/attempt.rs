//! One request, through its retries, its thread and its fallbacks.

use std::time::Duration;

use super::fallback::FallbackState;
use super::showing::Showing;
use super::{billing, request};
use crate::agent::declaration::Speed;
use crate::agent::plan::Plan;
use crate::api::{BatchItem, Response, joined_text};
use crate::error::{Error, ErrorKind};
use crate::model::{Feature, Model};
use crate::state::{Event, Fact, Ledger, Seal, State, Submission, Thread, Tries};
use crate::wire::{
    self, Delta, Failure, Purpose, Request, RequestSpec, Retries, ThreadFault, ThreadUse,
};

/// How often a request is sent whose output fails its schema. The API says that the same one may succeed.
pub(super) const SCHEMA_ATTEMPTS: u32 = 3;

/// What one request of a turn hands on to the next.
#[derive(Debug)]
pub(super) struct Carryover {
    pub retries: Retries,
    pub thread: Thread,
    /// Whether a rate limit has ended fast mode.
    pub stepped_down: bool,
    /// Whether a summary has been asked for, since the last reply, because a request was too large.
    pub made_room: bool,
}

impl Carryover {
    pub fn new(retries: Retries, thread: Thread) -> Self {
        Self { retries, thread, stepped_down: false, made_room: false }
    }
}

#[derive(Debug)]
pub(super) struct Attempt {
    pub spec: RequestSpec,
    progress: Progress,
    /// The failures of the request in its present form.
    failures: u32,
    schema_failures: u32,
    thread: Option<ThreadUse>,
    /// Whether it makes a thread in place of one that the server has lost.
    is_replay: bool,
    /// Whether its last failure came after the server had begun to reply.
    had_begun: bool,
    showing: Showing,
    fallback: Option<FallbackState>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    ToSend,
    InFlight,
    ToSleep(Duration),
    Sleeping,
}

impl Attempt {
    pub fn new(plan: &Plan, mut spec: RequestSpec, carryover: &Carryover) -> Box<Self> {
        spec.fast &= !carryover.stepped_down;
        Box::new(Self {
            spec,
            progress: Progress::ToSend,
            failures: 0,
            schema_failures: 0,
            thread: None,
            is_replay: false,
            had_begun: false,
            showing: Showing::new(plan.declaration.holds_text),
            fallback: None,
        })
    }

    /// Takes up a request that an earlier run has put into a batch.
    pub fn collecting(
        plan: &Plan,
        state: &State,
        sent: &Submission,
        carryover: &Carryover,
    ) -> Box<Self> {
        let usual = request::with_tail(plan, state, Purpose::Turn, sent.tail.clone());
        let declared = plan.models().copied().find(|model| model.id() == sent.model);
        let model =
            declared.or_else(|| plan.fallback(&sent.model)).or_else(|| Model::find(&sent.model));
        let model = model.unwrap_or(usual.model);
        let Submission { is_fallback, no_tools, .. } = *sent;
        let spec =
            RequestSpec { model, shaped_for: model, is_fallback, no_tools, fast: false, ..usual };
        let mut attempt = Self::new(plan, spec, carryover);
        attempt.failures = sent.tries.failures;
        attempt.fallback = is_fallback.then(|| FallbackState::resumed(plan, state, &attempt.spec));
        attempt
    }

    pub fn queued(&self, ledger: &mut Ledger, item: BatchItem, tries: Tries) {
        let tries = Tries { failures: self.failures, ..tries };
        let RequestSpec { model, is_fallback, no_tools, ref tail, .. } = self.spec;
        let (model, tail) = (model.id().to_owned(), tail.clone());
        let submission =
            Submission { item, model, is_fallback, no_tools, tail, is_billed: false, tries };
        ledger.commit(Fact::Submitted(Some(submission.into())));
    }

    pub fn progress(&self) -> Progress {
        self.progress
    }

    pub fn fall_asleep(&mut self) {
        self.progress = Progress::Sleeping;
    }

    pub fn wake(&mut self) {
        self.progress = Progress::ToSend;
    }

    pub fn send(&mut self, plan: &Plan, state: &State, carryover: &mut Carryover) -> Request {
        let request = wire::encode(plan, state, &self.spec, carryover.thread);
        if request.thread.is_some() {
            // Each reply can be continued only once.
            carryover.thread = Thread::None;
        }
        (self.progress, self.thread) = (Progress::InFlight, request.thread.clone());
        request
    }

    pub fn show(&mut self, ledger: &mut Ledger, delta: Delta) {
        self.showing.show(ledger, &self.spec.continued, delta);
    }

    /// Takes back what was shown of the current reply.
    pub fn discard(&mut self, ledger: &mut Ledger) {
        self.showing.discard(ledger);
    }

    /// Text that is held back does not get out through an error either.
    pub fn unshown(&self, error: Error) -> Error {
        if self.showing.holds_text() { error.with_partial(String::new()) } else { error }
    }

    /// Bills a whole response.
    pub fn received(&mut self, ledger: &mut Ledger, plan: &Plan, got: &Response) {
        if !self.spec.continued.is_empty() {
            // The continued text is part of the reply, even if nothing has been added to it.
            self.show(ledger, Delta::Text(String::new()));
        }
        billing::account(ledger, plan, &self.spec, got);
        self.progress = Progress::ToSend;
    }

    /// Takes back a reply that was written without the history, and prepares to go without threads.
    pub fn lost_its_thread(
        &mut self,
        ledger: &mut Ledger,
        carryover: &mut Carryover,
        got: &Response,
    ) -> bool {
        let is_lost = self.thread.take_if(|thread| thread.was_ignored(got)).is_some();
        if is_lost {
            self.discard(ledger);
            carryover.thread = Thread::Unsupported;
        }
        is_lost
    }

    /// Bills and takes back a reply that broke off, and returns its error with the text so far.
    pub fn broke_off(&mut self, ledger: &mut Ledger, plan: &Plan, failure: Failure) -> Error {
        if failure.is_collected {
            ledger.end_submission();
        }
        let mut text = String::new();
        self.had_begun = failure.partial.is_some();
        if let Some(partial) = failure.partial {
            billing::account(ledger, plan, &self.spec, &partial);
            if self.spec.purpose == Purpose::Turn {
                text = joined_text(&partial.blocks);
            }
        }
        self.discard(ledger);
        self.progress = Progress::ToSend;
        self.unshown(failure.error.with_partial(text))
    }

    /// Prepares to go again after `error`, or gives up with the error to report.
    pub fn retry(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        carryover: &mut Carryover,
        error: Error,
    ) -> Result<(), Error> {
        let thread = self.thread.take();
        if let Some(fault) = thread.as_ref().and_then(|thread| thread.fault(&error)) {
            self.is_replay = fault == ThreadFault::Lost;
            if fault == ThreadFault::Hopeless {
                carryover.thread = Thread::Unsupported;
            }
            return Ok(());
        }
        if self.may_be_schema_failure(plan, thread.is_some(), &error) {
            self.schema_failures += 1;
            if self.schema_failures < SCHEMA_ATTEMPTS {
                return Ok(());
            } else if self.had_begun {
                return Err(error.with_kind(ErrorKind::Parse));
            }
        }
        let may_step_down = self.spec.fast && plan.declaration.speed == Speed::FastOrStandard;
        if may_step_down && error.kind() == ErrorKind::RateLimit {
            (carryover.stepped_down, self.spec.fast, self.failures) = (true, false, 0);
            ledger.emit(Event::SteppedDown);
            return Ok(());
        }
        let Err(error) = self.back_off(ledger, carryover, error) else { return Ok(()) };
        self.failures = 0;
        match &mut self.fallback {
            Some(fallback) => fallback.failed(plan, ledger.state(), &mut self.spec, error),
            None => Err(error),
        }
    }

    /// Prepares to go again after a wait, unless that is no use or the retries are used up.
    pub fn back_off(
        &mut self,
        ledger: &mut Ledger,
        carryover: &Carryover,
        error: Error,
    ) -> Result<(), Error> {
        self.failures = self.failures.saturating_add(1);
        let Some(delay) = carryover.retries.delay(self.failures, &error) else { return Err(error) };
        let cause = error.with_partial(String::new());
        ledger.emit(Event::Retrying { attempt: self.failures, delay, cause });
        self.progress = Progress::ToSleep(delay);
        Ok(())
    }

    /// Output that fails its schema can be reported as a bad request, in words that are not
    /// published: always on some platforms, and on a thread once a call has begun.
    fn may_be_schema_failure(&self, plan: &Plan, on_thread: bool, error: &Error) -> bool {
        let has_stop = plan.features(&self.spec.model).has(Feature::SchemaStop);
        error.kind() == ErrorKind::Rejected
            && self.spec.has_schema(plan)
            && (!has_stop || on_thread && self.had_begun)
    }

    /// Prepares to ask another model, or gives up with the error to report.
    pub fn refused(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        got: &Response,
    ) -> Result<(), Error> {
        self.discard(ledger);
        ledger.emit(Event::Refused { model: got.model.clone(), refusal: got.refusal.clone() });
        self.failures = 0;
        let state = ledger.state();
        let fallback = FallbackState::after(self.fallback.take(), plan, state, &mut self.spec, got);
        self.fallback.insert(fallback).try_next(plan, state, &mut self.spec)
    }

    /// The reply is about to be sealed.
    pub fn kept(&mut self, ledger: &mut Ledger, seal: &Seal) {
        self.showing.conclude(ledger, seal);
    }

    /// The reply has been sealed; `intact` is whether just as the server holds it.
    pub fn sealed(
        &mut self,
        ledger: &mut Ledger,
        carryover: &mut Carryover,
        got: &Response,
        intact: bool,
    ) {
        carryover.made_room = false;
        carryover.thread = match &self.thread {
            Some(thread) if intact => thread.held(self.is_replay),
            // Whatever the server holds does not end where the transcript does.
            _ => carryover.thread.ended(),
        };
        if let Some(fallback) = &self.fallback {
            fallback.accepted(ledger, &self.spec.model, got);
        }
    }
}
