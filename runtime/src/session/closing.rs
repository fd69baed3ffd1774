//! The end of a durable session: storing what is left, and giving up the lease.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{RwLock, oneshot};
use tokio::time::{Instant, sleep, timeout};

use super::flight::Flight;
use super::intake::Intake;
use super::lingering::CLOSING;
use crate::error::{Error, ErrorKind};
use crate::journal::Journal;
use crate::turn::{Input, Lane, Machine, Output};

/// How long a store that fails is tried for.
const PATIENCE: Duration = Duration::from_secs(60);
const STILL_TRYING: &str =
    "the session is closed, and storing it is tried again in the background for a minute";
/// How long those calls are waited for. One that is not `async` may never stop.
const MOMENT: Duration = Duration::from_millis(100);
/// How long hooks get for what handles have queued.
const SCREENING: Duration = Duration::from_secs(10);
const FIRST_WAIT: Duration = Duration::from_millis(20);
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Closing {
    pub machine: Machine,
    pub journal: Journal,
    /// What handles have queued, if the hooks have yet to see some of it.
    pub intake: Option<Intake>,
    /// A summary in the background. It is paid for, so it is waited for.
    pub summary: Option<Flight>,
    /// Held by the calls of a dropped turn until they have stopped, and their subagents with them.
    pub calls: [Arc<RwLock<()>>; 2],
}

type Report = Option<oneshot::Sender<Result<(), Error>>>;

impl Closing {
    /// Goes on as a task. The receiver gets the first failure, or else the end of the lease.
    pub fn spawn(self, id: String) -> oneshot::Receiver<Result<(), Error>> {
        let (report, receiver) = oneshot::channel();
        let lock = Arc::new(RwLock::new(()));
        CLOSING.leave(&id, &lock);
        let held = lock.try_read_owned();
        self.journal.runtime().clone().spawn(async move {
            let (mut report, _held) = (Some(report), held);
            let closed = self.run(&id, &mut report).await;
            if let Err(error) = &closed {
                tracing::warn!(session = id, %error, "a session was not closed properly");
            }
            report.map(|report| report.send(closed));
        });
        receiver
    }

    async fn run(mut self, id: &str, report: &mut Report) -> Result<(), Error> {
        for calls in self.calls.clone().iter().filter(|calls| calls.try_write().is_err()) {
            self.store(report).await?;
            let _ = timeout(MOMENT, calls.write()).await;
        }
        self.store(report).await?;
        let mut screened = Ok(());
        if let Some(intake) = self.intake.take() {
            screened = self.screen(intake, id).await;
            self.store(report).await?;
        }
        if let Some(summary) = self.summary.take() {
            self.machine.handle(Input::Response(Lane::Background, summary.finish().await));
            self.store(report).await?;
        }
        let released = self.journal.release().await;
        released.map_err(|error| {
            error.with_way_on(Some("all is stored, and the lease will run out"))
        })?;
        screened
    }

    /// The error holds the input that does not get into the journal.
    async fn screen(&mut self, mut intake: Intake, id: &str) -> Result<(), Error> {
        if timeout(SCREENING, intake.settle(&mut self.machine, Some(id))).await.is_ok() {
            return self.machine.take_unsendable().map_or(Ok(()), Err);
        }
        let message = format!("a hook took more than {SCREENING:?} over what a handle had queued");
        let error = Error::new(ErrorKind::Blocked, message).with_way_on(Some("all else is stored"));
        Err(intake.retract().into_iter().fold(error, Error::with_input))
    }

    async fn store(&mut self, report: &mut Report) -> Result<(), Error> {
        let (since, mut wait) = (Instant::now(), FIRST_WAIT);
        if let Some(spent) = self.machine.meter().collect() {
            self.machine.handle(Input::Spent(spent));
        }
        loop {
            let Err(error) = save(&mut self.machine, &mut self.journal).await else {
                return Ok(());
            };
            let is_final = matches!(error.kind(), ErrorKind::LeaseLost | ErrorKind::Journal);
            if is_final || since.elapsed() >= PATIENCE && report.is_none() {
                return Err(error);
            }
            report.take().map(|report| report.send(Err(error.with_way_on(Some(STILL_TRYING)))));
            sleep(wait).await;
            wait = (wait * 2).min(LONGEST_WAIT);
        }
    }
}

/// Stores the facts of a machine that is between runs.
pub(super) async fn save(machine: &mut Machine, journal: &mut Journal) -> Result<(), Error> {
    let Some(Output::Store(facts)) = machine.poll() else { return Ok(()) };
    let stored = journal.write(facts, machine.state()).await;
    machine.handle(Input::Stored(stored.clone()));
    stored
}

/// Waits, within reason, until this process has finished closing the session `id`.
pub(super) async fn finished(id: &str) {
    for lock in CLOSING.find(id) {
        let _ = timeout(PATIENCE, lock.write()).await;
    }
}
