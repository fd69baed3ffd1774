//! The driver's HTTP: one request, through its retries.

use tracing::Instrument;

use super::driver::Driver;
use super::events::Sink;
use super::trace;
use crate::agent::declaration::{Declaration, Thinking};
use crate::client::Client;
use crate::error::Error;
use crate::turn::{Draft, Event, Purpose, Response};
use crate::wire::{Fold, Request, ThinkingDisplay};

/// A request that was made in the background.
#[derive(Debug)]
pub(super) struct Finished(Box<Draft>, Fold, Result<Response, Error>);

impl Driver<'_> {
    /// Sends `draft` until it is answered or given up on, and tells the machine.
    pub(super) async fn request(&mut self, mut draft: Box<Draft>) {
        let client = self.core.client.clone();
        let in_turn = matches!(draft.purpose, Purpose::Turn);
        let mut retries = 0;
        loop {
            let core = &mut *self.core;
            core.cost_meter.charge(&std::mem::take(&mut core.machine.unbilled));
            if let Err(error) = core.cost_meter.check(&draft.model, draft.fast) {
                return core.machine.fail(error);
            }
            let request = core.threads.request(&core.machine, &draft, client.abilities());
            self.sink.iter_mut().for_each(Sink::begin_reply);
            let sink = self.sink.as_mut().filter(|_| in_turn);
            let mut fold = Fold::new(sink.is_some().then(|| voice(core.machine.plan.declaration)));
            fold.events.extend(draft.continued_text().map(Event::Text));
            let (_, fold) = self.flight.insert((draft, fold));
            let result = attempt(&client, request, fold, sink).await;

            let Some((sent, fold)) = self.flight.take() else { return };
            let error = match result {
                Ok(answer) => {
                    if core.machine.answered(*sent, answer) {
                        core.threads.sealed();
                    }
                    return;
                }
                Err(error) => error,
            };
            draft = sent;
            if fold.has_started() {
                core.machine.account(&draft, &fold.broken_answer());
            }
            core.machine.events.push(Event::Discard);
            if core.threads.recovers_from(&error) {
                continue;
            }
            retries += 1;
            let delay = client.retry_delay(retries, &error);
            let Some(delay) = delay.filter(|_| !core.machine.steps_down(&draft, &error)) else {
                let partial = if in_turn { fold.text() } else { String::new() };
                return core.machine.failed(*draft, error.with_partial(partial));
            };
            core.machine.events.push(Event::Retrying { attempt: retries, delay, cause: error });
            self.show().await;
            tokio::time::sleep(delay).await;
        }
    }

    /// Bills the reply that was under way, and returns its text.
    pub(super) fn abandon_flight(&mut self) -> String {
        let flight = self.flight.take().filter(|(_, fold)| fold.has_started());
        let Some((draft, fold)) = flight else { return String::new() };
        self.core.machine.account(&draft, &fold.broken_answer());
        self.core.machine.events.push(Event::Discard);
        if matches!(draft.purpose, Purpose::Turn) { fold.text() } else { String::new() }
    }

    /// Makes one attempt only, so that no request starts long after its turn is gone.
    pub(super) fn request_in_background(&mut self, draft: Box<Draft>) {
        let core = &mut *self.core;
        if let Err(error) = core.cost_meter.check(&draft.model, draft.fast) {
            return core.machine.fail(error);
        }
        let client = core.client.clone();
        let request = Request::new(&core.machine, &draft, client.abilities());
        let task = async move {
            let mut fold = Fold::new(None);
            let result = attempt(&client, request, &mut fold, None).await;
            Finished(draft, fold, result)
        };
        core.background.spawn(task.in_current_span());
        core.machine.sent_in_background();
    }

    pub(super) async fn join_background(&mut self) {
        let finished = self.core.background.join_next().await;
        self.report(finished.and_then(Result::ok));
    }

    pub(super) fn check_background(&mut self) {
        if let Some(finished) = self.core.background.try_join_next() {
            self.report(finished.ok());
        }
    }

    fn report(&mut self, finished: Option<Finished>) {
        let machine = &mut self.core.machine;
        let Some(Finished(draft, fold, result)) = finished else {
            return machine.lost_in_background();
        };
        if result.is_err() && fold.has_started() {
            machine.account(&draft, &fold.broken_answer());
        }
        machine.back_from_background(*draft, result);
    }
}

async fn attempt(
    client: &Client,
    request: Request,
    fold: &mut Fold,
    mut sink: Option<&mut Sink>,
) -> Result<Response, Error> {
    let span = trace::request(&request, client.provider());
    let read = async {
        let mut stream = client.stream(request).await?;
        loop {
            let complete = stream.advance(fold).await;
            if let Some(sink) = &mut sink {
                sink.deliver(&mut fold.events).await;
            }
            if complete? {
                let request_id = stream.request_id().map(str::to_owned);
                return Ok(Response { request_id, ..fold.answer() });
            }
        }
    };
    let result = read.instrument(span.clone()).await;
    trace::request_ended(&span, &result);
    result
}

fn voice(declaration: &Declaration) -> ThinkingDisplay {
    match declaration.display {
        Some("updates") => ThinkingDisplay::Updates,
        Some("titles") => ThinkingDisplay::Titles,
        // With thinking off, the only thinking blocks are progress updates.
        _ if declaration.thinking == Thinking::Off => ThinkingDisplay::Updates,
        _ => ThinkingDisplay::Thinking,
    }
}
