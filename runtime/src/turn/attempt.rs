//! One request, through its retries, its thread and its fallbacks.

use std::time::Duration;

use super::billing;
use super::fallback::FallbackState;
use crate::agent::declaration::Speed;
use crate::agent::plan::Plan;
use crate::api::{Response, joined_text};
use crate::error::{Error, ErrorKind};
use crate::state::{Event, Ledger, State, Thread};
use crate::wire::{self, Delta, Failure, Purpose, Request, RequestSpec, Retries, ThreadUse};

/// What one request of a turn hands on to the next.
#[derive(Debug)]
pub(super) struct Carryover {
    pub retries: Retries,
    pub thread: Thread,
    /// Whether a rate limit has ended fast mode.
    pub stepped_down: bool,
}

#[derive(Debug)]
pub(super) struct Attempt {
    pub spec: RequestSpec,
    progress: Progress,
    /// The failures of the request in its present form.
    failures: u32,
    thread: Option<ThreadUse>,
    /// Whether anything of the current reply has been shown.
    shown: bool,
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
    pub fn new(mut spec: RequestSpec, carryover: &Carryover) -> Box<Self> {
        spec.fast &= !carryover.stepped_down;
        Box::new(Self {
            spec,
            progress: Progress::ToSend,
            failures: 0,
            thread: None,
            shown: false,
            fallback: None,
        })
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
        if !std::mem::replace(&mut self.shown, true) {
            ledger.emit(Event::ReplyStarted);
            let continued = joined_text(&self.spec.continued);
            if !continued.is_empty() {
                ledger.emit(Event::Text(continued));
            }
        }
        match delta {
            Delta::Text(text) if text.is_empty() => {}
            Delta::Text(text) => ledger.emit(Event::Text(text)),
            Delta::Thinking(text) => ledger.emit(Event::Thinking(text)),
            Delta::Progress(text) => ledger.emit(Event::Progress(text)),
        }
    }

    /// Takes back what was shown of the current reply.
    pub fn discard(&mut self, ledger: &mut Ledger) {
        if std::mem::take(&mut self.shown) {
            ledger.emit(Event::Discard);
        }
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

    /// Bills and takes back a reply that broke off, and returns its error with the text so far.
    pub fn broke_off(&mut self, ledger: &mut Ledger, plan: &Plan, failure: Failure) -> Error {
        let mut text = String::new();
        if let Some(partial) = failure.partial {
            billing::account(ledger, plan, &self.spec, &partial);
            if self.spec.purpose == Purpose::Turn {
                text = joined_text(&partial.blocks);
            }
        }
        self.discard(ledger);
        self.progress = Progress::ToSend;
        failure.error.with_partial(text)
    }

    /// Prepares to go again after `error`, or gives up with the error to report.
    pub fn retry(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        carryover: &mut Carryover,
        error: Error,
    ) -> Result<(), Error> {
        if let Some(thread) = self.thread.take().and_then(|thread| thread.after(&error)) {
            carryover.thread = thread;
            return Ok(());
        }
        let may_step_down = self.spec.fast && plan.declaration.speed == Speed::FastOrStandard;
        if may_step_down && error.kind() == ErrorKind::RateLimit {
            (carryover.stepped_down, self.spec.fast, self.failures) = (true, false, 0);
            ledger.emit(Event::SteppedDown);
            return Ok(());
        }
        self.failures += 1;
        if let Some(delay) = carryover.retries.delay(self.failures, &error) {
            let cause = error.with_partial(String::new());
            ledger.emit(Event::Retrying { attempt: self.failures, delay, cause });
            self.progress = Progress::ToSleep(delay);
            return Ok(());
        }
        self.failures = 0;
        match &mut self.fallback {
            Some(fallback) => fallback.failed(plan, ledger.state(), &mut self.spec, error),
            None => Err(error),
        }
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

    /// The reply has been sealed; `intact` is whether just as the server holds it.
    pub fn sealed(
        &self,
        ledger: &mut Ledger,
        carryover: &mut Carryover,
        got: &Response,
        intact: bool,
    ) {
        carryover.thread = match (&self.thread, carryover.thread) {
            (Some(thread), _) if intact => thread.held(),
            (_, Thread::Unsupported) => Thread::Unsupported,
            // Whatever the server holds does not end where the transcript does.
            (_, Thread::None | Thread::Held(_)) => Thread::None,
        };
        if let Some(fallback) = &self.fallback {
            fallback.accepted(ledger, &self.spec.model, got);
        }
    }
}
