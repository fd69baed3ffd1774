//! The driver: it does what the machine says, and decides nothing.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::call::Call;
use super::chain::{self, Setting};
use super::core::Core;
use super::flight::{Arrival, Flight};
use super::relay::Relay;
use super::runner::Runner;
use super::sink::Sink;
use super::taint::{Subagents, Taint};
use super::validator::Validator;
use super::{clock, guard};
use crate::BoxFuture;
use crate::agent::result::Later;
use crate::error::Error;
use crate::state::TurnOptions;
use crate::turn::{Attendance, CallResult, Change, Goal, Input, Lane, Launch, Outcome, Output};

const WRITE_AGAIN: Duration = Duration::from_secs(1);

/// One run in progress. Dropping it leaves the session as a crash would, except that what was
/// learnt up to that moment is kept.
struct Driver<'a, 'v> {
    core: &'a mut Core,
    has_hooks: bool,
    /// Whether anybody gets its events.
    is_watched: bool,
    sink: Option<Sink>,
    /// What calls report, from the first one on that is watched.
    relay: Option<Relay>,
    validator: Option<&'a mut Validator<'v>>,
    /// The mark of the session in whose tool this run takes place.
    caller: Option<Taint>,
    cancel: CancellationToken,
    /// Whether the machine knows of that signal, or gave it.
    cancelled: bool,
    runner: Runner,
    request: Option<Flight>,
    /// A timer, a listing, or hooks that the machine has asked.
    side_task: Option<BoxFuture<'static, Input>>,
    /// Hooks that look at what a handle has queued.
    screening: Option<BoxFuture<'static, Input>>,
    /// Completes when there may be something to catch up with. Most waits end otherwise, with a
    /// piece of a reply, so it is kept from one to the next.
    bell: Option<BoxFuture<'static, ()>>,
    /// The wait after a failed write. A call in the background may bring no other occasion for long.
    next_write: Option<BoxFuture<'static, Input>>,
}

pub(super) async fn run(
    core: &mut Core,
    goal: Goal,
    options: TurnOptions,
    cancel: CancellationToken,
    sink: Option<Sink>,
    validator: Option<&mut Validator<'_>>,
) -> Result<Outcome, Error> {
    let caller = Taint::of_caller();
    core.spread_taint(caller.as_ref());
    let has_hooks = core.machine.plan().declaration.has_hooks;
    let is_watched = sink.is_some() || has_hooks || core.reporter.is_some();
    let attendance = Attendance { validates: validator.is_some(), watches: is_watched };
    core.drain_inbox().begin(goal, options, attendance);
    let runner = Runner::new(Arc::clone(&core.agent), cancel.clone());
    let (request, side_task, screening, bell) = (None, None, None, None);
    let mut driver = Driver {
        core,
        has_hooks,
        is_watched,
        sink,
        relay: None,
        validator,
        caller,
        cancel,
        cancelled: false,
        runner,
        request,
        side_task,
        screening,
        bell,
        next_write: None,
    };
    driver.drive().await
}

impl Driver<'_, '_> {
    async fn drive(&mut self) -> Result<Outcome, Error> {
        loop {
            self.catch_up();
            let Core { machine, agent, client, journal, .. } = &mut *self.core;
            match machine.poll() {
                Some(Output::Store(facts)) => {
                    if let Some(journal) = journal {
                        let written = journal.write(facts, machine.state()).await;
                        self.next_write =
                            written.is_err().then(|| after(WRITE_AGAIN, Input::WriteAgain));
                        machine.handle(Input::Stored(written));
                    }
                }
                Some(Output::Event(event)) => {
                    self.core.announce(&event).await;
                    if let Some(sink) = &self.sink {
                        sink.deliver(event).await;
                    }
                }
                Some(Output::Send(Lane::Foreground, request)) => {
                    self.request = Some(Flight::new(client, *request, self.is_watched));
                }
                Some(Output::Send(Lane::Background, request)) => {
                    self.core.summary = Some(Flight::spawn(client, *request));
                }
                Some(Output::Sleep(delay)) => self.side_task = Some(after(delay, Input::Timer)),
                Some(Output::List(slot)) => self.side_task = Some(self.core.list(slot)),
                Some(Output::Read) => {
                    let texts = self.core.texts();
                    self.core.machine.handle(texts);
                }
                Some(Output::Check(calls)) => {
                    for Launch { id, input, tool, .. } in calls {
                        machine.handle(Input::Checked(id, guard::check(&tool, &input)));
                    }
                }
                Some(Output::Consult(calls)) => self.side_task = Some(self.consult(calls)),
                Some(Output::Review(reply)) => {
                    let agent = Arc::clone(agent);
                    self.side_task = Some(Box::pin(async move {
                        Input::Reviewed(chain::review(&*agent, &reply).await)
                    }));
                }
                Some(Output::Validate(reply)) => {
                    let check = self.validator.as_mut().map_or(Ok(()), |it| it.check(&reply));
                    machine.handle(Input::Validated(check));
                }
                Some(Output::Run(calls)) => calls.into_iter().for_each(|call| self.launch(call)),
                Some(Output::Hold(id, limit)) => {
                    let held = CallResult::Later(Later::new(), limit.map(clock::after));
                    machine.handle(Input::CallEnded(id, held));
                }
                Some(Output::Recall(ids)) => self.runner.recall(&ids),
                Some(Output::Abort) => {
                    self.cancelled = true;
                    self.cancel.cancel();
                    self.abandon_request();
                }
                Some(Output::Interrupt) => {
                    self.runner.interrupt();
                    self.abandon_request();
                }
                Some(Output::Done(outcome)) => return outcome,
                None => self.wait().await,
            }
        }
    }

    fn catch_up(&mut self) {
        if self.caller.is_some() {
            self.core.spread_taint(self.caller.as_ref());
        }
        self.core.drain_inbox();
        let Core { machine, intake, id, .. } = &mut *self.core;
        if !self.cancelled && self.cancel.is_cancelled() {
            self.cancelled = true;
            machine.handle(Input::Change(Change::Cancel));
        }
        if self.screening.is_none() && !intake.is_empty() {
            self.screening = intake.screen(machine, id.as_deref());
            machine.handle(Input::Screening(true));
        }
    }

    /// Waits until something happens, and tells the machine.
    async fn wait(&mut self) {
        let Self { core, request, side_task, screening, next_write, runner, relay, .. } = self;
        let Core { machine, inbox, intake, summary, .. } = &mut **core;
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
        // A result that came in time is not overtaken while the hooks look at it.
        let deadline = machine.state().calls.deadline().filter(|_| intake.is_empty());
        let progress = poll_fn(|context| {
            for (lane, flight) in
                [(Lane::Foreground, &mut *request), (Lane::Background, &mut *summary)]
            {
                let Some(Poll::Ready(arrival)) = flight.as_mut().map(|it| it.poll(context)) else {
                    continue;
                };
                match arrival {
                    Arrival::Queued(item) => machine.handle(Input::Queued(item)),
                    Arrival::Pieces(pieces) => {
                        pieces.into_iter().for_each(|it| machine.handle(Input::Delta(it)))
                    }
                    Arrival::End(ending) => {
                        *flight = None;
                        machine.handle(Input::Response(lane, ending));
                    }
                }
                return Poll::Ready(None);
            }
            if let Some(input) =
                finished(side_task, context).or_else(|| finished(next_write, context))
            {
                machine.handle(input);
                return Poll::Ready(None);
            }
            if let Some(input) = finished(screening, context) {
                machine.handle(Input::Screening(false));
                intake.passed(machine, input);
                return Poll::Ready(None);
            }
            if let Poll::Ready(ended) = runner.poll(context) {
                return Poll::Ready(Some(ended));
            }
            // A tool that reports without a pause would keep the timer below from being looked at.
            if let Some(due) = deadline.filter(|due| *due <= clock::now()) {
                machine.handle(Input::Clock(due));
                return Poll::Ready(None);
            }
            let report = ready!(relay.as_mut().map_or(Poll::Pending, |relay| relay.poll(context)));
            report.into_iter().for_each(|report| machine.handle(report));
            Poll::Ready(None)
        });
        tokio::select! {
            biased;
            ended = progress => self.calls_ended(ended),
            () = bell => self.bell = None,
            now = clock::until(deadline) => self.core.machine.handle(Input::Clock(now)),
        }
    }

    /// A subagent's mark has to be stored ahead of the result that it has led to.
    fn calls_ended(&mut self, ended: impl IntoIterator<Item = (String, CallResult)>) {
        for (id, result) in ended {
            let reports = self.relay.iter_mut().flat_map(Relay::drain);
            reports.for_each(|report| self.core.machine.handle(report));
            self.core.spread_taint(self.caller.as_ref());
            self.core.machine.handle(Input::CallEnded(id, result));
        }
    }

    fn setting(&self) -> Setting {
        Setting {
            session_id: self.core.id.clone(),
            is_tainted: self.core.machine.state().is_tainted(),
        }
    }

    fn consult(&self, calls: Vec<Launch>) -> BoxFuture<'static, Input> {
        let (agent, setting) = (Arc::clone(&self.core.agent), self.setting());
        Box::pin(async move {
            let mut rulings = Vec::new();
            for call in calls {
                rulings.push(chain::before_call(&*agent, &setting, call).await);
            }
            Input::Ruled(rulings)
        })
    }

    fn launch(&mut self, launch: Launch) {
        let call = Call {
            id: launch.id.clone(),
            session_id: self.core.id.clone(),
            reporter: (self.is_watched)
                .then(|| self.relay.get_or_insert_with(Relay::new).reporter(&launch.id)),
            cancel: self.cancel.child_token(),
            client: self.core.client.direct(),
            meter: Arc::clone(self.core.machine.meter()),
            taint: self.core.taint.clone(),
            subagents: Subagents::default(),
        };
        let for_hooks = self.has_hooks.then(|| self.setting().call(&launch));
        let lock = if launch.in_background { &self.core.background } else { &self.core.calls };
        self.runner.start(launch, call, for_hooks, Arc::clone(lock));
    }

    fn abandon_request(&mut self) {
        self.side_task = None;
        if let Some(mut request) = self.request.take() {
            request.queued().into_iter().for_each(|it| self.core.machine.handle(Input::Queued(it)));
            self.core.machine.handle(Input::Response(Lane::Foreground, request.abandon()));
        }
    }
}

/// The output of `task`, which is then gone.
#[inline]
fn finished(
    task: &mut Option<BoxFuture<'static, Input>>,
    context: &mut Context<'_>,
) -> Option<Input> {
    let Poll::Ready(input) = task.as_mut()?.as_mut().poll(context) else { return None };
    *task = None;
    Some(input)
}

impl Drop for Driver<'_, '_> {
    fn drop(&mut self) {
        self.catch_up();
        let ended = self.runner.abort();
        self.calls_ended(ended);
        self.abandon_request();
        self.core.machine.end();
        self.core.spread_taint(self.caller.as_ref());
        // A late `cancel` must not reach what this turn's tools have kept.
        self.core.inbox.arm(CancellationToken::new());
    }
}

fn after(delay: Duration, input: Input) -> BoxFuture<'static, Input> {
    Box::pin(async move {
        tokio::time::sleep(delay).await;
        input
    })
}
