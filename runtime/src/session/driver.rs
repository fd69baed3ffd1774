//! The driver: it does what the machine says, and decides nothing.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::call::Call;
use super::core::Core;
use super::events::Sink;
use super::runner::Runner;
use super::trace;
use crate::agent::declaration::Kind;
use crate::error::Error;
use crate::turn::{Action, Draft, Goal, Launch, Options, Outcome};
use crate::wire::Fold;

/// One turn in progress. Dropping it leaves the session as a crash would, except that what was
/// learnt up to that moment is kept.
pub(super) struct Driver<'a> {
    pub core: &'a mut Core,
    pub sink: Option<Sink>,
    cancel: CancellationToken,
    runner: Runner,
    /// The request under way, and its reply so far.
    pub flight: Option<(Box<Draft>, Fold)>,
}

pub(super) async fn run(
    core: &mut Core,
    goal: Goal,
    options: Options,
    cancel: CancellationToken,
    sink: Option<Sink>,
) -> Result<Outcome, Error> {
    let span = trace::turn(core, &goal);
    let content = core.client.traces_content();
    if let Err(error) = admit(core, &goal) {
        let outcome = Err(error);
        trace::turn_ended(&span, &outcome, content);
        return outcome;
    }
    core.drain_inbox().begin(goal, options);
    let runner = Runner::new(Arc::clone(&core.serial));
    let mut driver = Driver { core, sink, cancel, runner, flight: None };
    let outcome = driver.drive().instrument(span.clone()).await;
    trace::turn_ended(&span, &outcome, content);
    outcome
}

/// Refuses what the platform lacks, before the turn appends anything.
fn admit(core: &Core, goal: &Goal) -> Result<(), Error> {
    let tools = core.machine.plan.tools.iter();
    let mut hosted = tools.filter(|tool| matches!(tool.listed.kind, Kind::Server(_)));
    hosted.try_for_each(|tool| core.client.admit_tool(&tool.definition))?;
    match goal {
        Goal::Ask(input) => core.client.admit(input),
        _ => Ok(()),
    }
}

impl Driver<'_> {
    async fn drive(&mut self) -> Result<Outcome, Error> {
        let cancel = self.cancel.clone();
        loop {
            self.core.drain_inbox();
            if cancel.is_cancelled() {
                self.stop().await;
            }
            let action = self.core.drain_inbox().next();

            // What has happened is durable, and has been shown, before it has any effect.
            if self.core.queue() {
                if let Err(error) = self.core.save().await {
                    self.cancel.cancel();
                    self.collect().await;
                    return Err(self.core.machine.superseded_by(error));
                }
                continue;
            }
            if self.show().await {
                continue;
            }

            match action {
                Action::List => _ = cancel.run_until_cancelled(self.core.list()).await,
                Action::Request(draft) => _ = cancel.run_until_cancelled(self.request(draft)).await,
                Action::Background(draft) => self.request_in_background(draft),
                Action::Join => _ = cancel.run_until_cancelled(self.join_background()).await,
                Action::Run(launches) => {
                    launches.into_iter().for_each(|launch| self.launch(launch))
                }
                Action::Wait => self.wait().await,
                Action::Finish => {
                    if let Some(outcome) = self.core.machine.take_outcome() {
                        return outcome;
                    }
                }
            }
            self.check_background();
        }
    }

    /// Delivers the machine's events. Returns whether that may have taken time.
    pub async fn show(&mut self) -> bool {
        let events = &mut self.core.machine.events;
        match &mut self.sink {
            Some(sink) => sink.deliver(events).await,
            None => {
                events.clear();
                false
            }
        }
    }

    fn launch(&mut self, launch: Launch) {
        self.core.machine.launched(&launch);
        let call = Call {
            id: launch.id.clone(),
            cancel: self.cancel.child_token(),
            client: self.core.client.clone(),
            cost_meter: Arc::clone(&self.core.cost_meter),
        };
        self.runner.start(Arc::clone(&self.core.agent), launch, call);
    }

    /// Waits for one call. A cancellation ends them all, so this needs no signal of its own.
    async fn wait(&mut self) {
        if let Some((id, output)) = self.runner.next().await {
            self.core.machine.finished(&id, output);
        }
    }

    /// Waits for the calls, which have been cancelled, and keeps the results of those that end.
    async fn collect(&mut self) {
        while let Some((id, output)) = self.runner.next().await {
            self.core.machine.finished(&id, output);
        }
    }

    async fn stop(&mut self) {
        self.collect().await;
        let partial = self.abandon_flight();
        self.core.drain_inbox().cancel(partial);
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        while let Some((id, output)) = self.runner.ended() {
            self.core.machine.finished(&id, output);
        }
        self.abandon_flight();
        self.core.drain_inbox().end();
        // A late `cancel` must not reach what this turn's tools have kept.
        self.core.inbox.arm(CancellationToken::new());
    }
}
