//! The driver: it does what the machine says, and decides nothing.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use tokio_util::sync::CancellationToken;

use super::call::Call;
use super::core::Core;
use super::flight::{Arrival, Flight};
use super::runner::{self, Runner};
use super::sink::Sink;
use crate::BoxFuture;
use crate::error::Error;
use crate::state::TurnOptions;
use crate::turn::{Change, Goal, Input, Lane, Launch, Outcome, Output};

/// One run in progress. Dropping it leaves the session as a crash would, except that what was
/// learnt up to that moment is kept.
struct Driver<'a> {
    core: &'a mut Core,
    sink: Option<Sink>,
    cancel: CancellationToken,
    /// Whether the machine knows of that signal, or gave it.
    cancelled: bool,
    runner: Runner,
    request: Option<Flight>,
    /// A timer or a listing.
    side_task: Option<BoxFuture<'static, Input>>,
    /// Completes when there may be something to catch up with. Most waits end otherwise, with a
    /// piece of a reply, so it is kept from one to the next.
    bell: Option<BoxFuture<'static, ()>>,
}

pub(super) async fn run(
    core: &mut Core,
    goal: Goal,
    options: TurnOptions,
    cancel: CancellationToken,
    sink: Option<Sink>,
) -> Result<Outcome, Error> {
    core.drain_inbox().begin(goal, options);
    let runner = Runner::new(Arc::clone(&core.agent), Arc::clone(&core.calls));
    let (request, side_task, bell) = (None, None, None);
    let mut driver =
        Driver { core, sink, cancel, cancelled: false, runner, request, side_task, bell };
    driver.drive().await
}

impl Driver<'_> {
    async fn drive(&mut self) -> Result<Outcome, Error> {
        loop {
            self.catch_up();
            let Core { machine, client, journal, .. } = &mut *self.core;
            match machine.poll() {
                Some(Output::Store(facts)) => {
                    if let Some(journal) = journal {
                        machine.handle(Input::Stored(journal.write(facts).await));
                    }
                }
                Some(Output::Event(event)) => {
                    if let Some(sink) = &self.sink {
                        sink.deliver(event).await;
                    }
                }
                Some(Output::Send(Lane::Foreground, request)) => {
                    self.request = Some(Flight::new(client, *request, self.sink.is_some()));
                }
                Some(Output::Send(Lane::Background, request)) => {
                    self.core.summary = Some(Flight::spawn(client, *request));
                }
                Some(Output::Sleep(delay)) => {
                    self.side_task = Some(Box::pin(async move {
                        tokio::time::sleep(delay).await;
                        Input::Timer
                    }));
                }
                Some(Output::List(slot)) => self.side_task = Some(self.core.list(slot)),
                Some(Output::Check(calls)) => {
                    for Launch { id, input, tool } in calls {
                        machine.handle(Input::Checked(id, runner::check(&tool, &input)));
                    }
                }
                Some(Output::Run(calls)) => calls.into_iter().for_each(|call| self.launch(call)),
                Some(Output::Recall(ids)) => self.runner.recall(&ids),
                Some(Output::Abort) => {
                    self.cancelled = true;
                    self.cancel.cancel();
                    self.abandon_request();
                }
                Some(Output::Done(outcome)) => return outcome,
                None => self.wait().await,
            }
        }
    }

    fn catch_up(&mut self) {
        let machine = self.core.drain_inbox();
        if !self.cancelled && self.cancel.is_cancelled() {
            self.cancelled = true;
            machine.handle(Input::Change(Change::Cancel));
        }
    }

    /// Waits until something happens, and tells the machine.
    async fn wait(&mut self) {
        let Core { machine, inbox, summary, .. } = &mut *self.core;
        let (request, side_task, runner) =
            (&mut self.request, &mut self.side_task, &mut self.runner);
        let bell = self.bell.get_or_insert_with(|| {
            let (inbox, meter) = (Arc::clone(inbox), Arc::clone(machine.meter()));
            let (cancel, is_heard) = (self.cancel.clone(), self.cancelled);
            Box::pin(async move {
                tokio::select! {
                    biased;
                    () = inbox.rung() => {}
                    () = meter.charged() => {}
                    () = cancel.cancelled(), if !is_heard => {}
                }
            })
        });
        let progress = poll_fn(|context| {
            for (lane, flight) in
                [(Lane::Foreground, &mut *request), (Lane::Background, &mut *summary)]
            {
                let Some(Poll::Ready(arrival)) = flight.as_mut().map(|it| it.poll(context)) else {
                    continue;
                };
                match arrival {
                    Arrival::Pieces(pieces) => {
                        pieces.into_iter().for_each(|it| machine.handle(Input::Delta(it)))
                    }
                    Arrival::End(ending) => {
                        *flight = None;
                        machine.handle(Input::Response(lane, ending));
                    }
                }
                return Poll::Ready(());
            }
            if let Some(Poll::Ready(input)) = side_task.as_mut().map(|it| it.as_mut().poll(context))
            {
                *side_task = None;
                machine.handle(input);
                return Poll::Ready(());
            }
            runner.poll(context).map(|(id, result)| machine.handle(Input::CallEnded(id, result)))
        });
        tokio::select! {
            biased;
            () = progress => {}
            () = bell => self.bell = None,
        }
    }

    fn launch(&mut self, launch: Launch) {
        let call = Call {
            id: launch.id.clone(),
            cancel: self.cancel.child_token(),
            client: self.core.client.clone(),
            meter: Arc::clone(self.core.machine.meter()),
        };
        self.runner.start(launch, call);
    }

    fn abandon_request(&mut self) {
        self.side_task = None;
        if let Some(request) = self.request.take() {
            self.core.machine.handle(Input::Response(Lane::Foreground, request.abandon()));
        }
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        self.catch_up();
        for (id, result) in self.runner.abort() {
            self.core.machine.handle(Input::CallEnded(id, result));
        }
        self.abandon_request();
        self.core.machine.end();
        // A late `cancel` must not reach what this turn's tools have kept.
        self.core.inbox.arm(CancellationToken::new());
    }
}
