//! A session without its agent's type, so that the loop is compiled once.

use std::mem::replace;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::{RwLock, oneshot};
use tokio_util::sync::CancellationToken;

use super::call::Call;
use super::closing::{self, Closing};
use super::declared::{self, Dispatch};
use super::flight::Flight;
use super::inbox::Inbox;
use super::intake::{self, Intake};
use super::relay::Reporter;
use super::source::ToolSource;
use super::taint::{self, Parent, Taint};
use super::{chain, clock, lingering};
use crate::BoxFuture;
use crate::agent::declaration::Declaration;
use crate::agent::tool::Key;
use crate::client::Client;
use crate::error::Error;
use crate::journal::Journal;
use crate::state::{Drift, Event, State};
use crate::transcript::SlotText;
use crate::turn::{Change, Input, Lane, Machine, Output};

pub(super) struct Core {
    pub machine: Machine,
    pub agent: Arc<dyn Dispatch>,
    pub client: Client,
    pub inbox: Arc<Inbox>,
    pub intake: Intake,
    /// Cancelled with the call that this session is a subagent of.
    pub parent: CancellationToken,
    pub taint: Taint,
    /// Its ties to the session that made that call.
    caller: Option<Parent>,
    /// The way to that session's events, if anybody watches them.
    pub reporter: Option<Reporter>,
    /// Each call in the background holds this while it runs. No other call waits for it.
    pub background: Arc<RwLock<()>>,
    /// Each other call holds this for as long as it really runs, which may outlast its turn. A `serial`
    /// one holds it alone.
    pub calls: Arc<RwLock<()>>,
    /// The request in the background, which outlives turns.
    pub summary: Option<Flight>,
    pub journal: Option<Journal>,
    pub id: Option<String>,
    pub drift: Vec<Drift>,
    pub torn: u64,
}

impl Core {
    pub fn new(
        declaration: &'static Declaration,
        agent: Arc<dyn Dispatch>,
        client: Client,
    ) -> Self {
        let plan = declared::plan(declaration, &*agent, client.service());
        Self::with(Machine::new(Arc::new(plan), client.retries()), agent, client)
    }

    fn with(machine: Machine, agent: Arc<dyn Dispatch>, client: Client) -> Self {
        Self {
            machine,
            intake: Intake::new(Arc::clone(&agent), client.clone()),
            agent,
            client,
            taint: Taint::default(),
            caller: None,
            reporter: None,
            background: Arc::default(),
            inbox: Arc::default(),
            parent: CancellationToken::new(),
            calls: Arc::default(),
            summary: None,
            journal: None,
            id: None,
            drift: Vec::new(),
            torn: 0,
        }
    }

    pub fn branch(&self, state: State) -> Self {
        let machine = self.machine.branch(state, self.machine.meter().parent());
        let mut branch = Self::with(machine, Arc::clone(&self.agent), self.client.clone());
        (branch.parent, branch.caller) = (self.parent.clone(), self.caller.clone());
        branch.reporter = self.reporter.clone();
        if self.is_tainted() {
            branch.machine.handle(Input::Tainted);
        }
        branch
    }

    /// Makes this new session a subagent's.
    pub fn belong_to(&mut self, call: &Call) {
        let meter = Arc::clone(&call.meter);
        self.machine = self.machine.branch(self.machine.state().clone(), Some(meter));
        let has_tools = !self.machine.plan().declaration.tools.is_empty();
        self.caller = Some(call.subagents.add(call.taint.clone(), has_tools));
        (self.parent, self.reporter) = (call.cancel.clone(), call.reporter.clone());
    }

    pub fn is_tainted(&self) -> bool {
        self.machine.state().is_tainted()
            || self.caller.iter().map(|it| &it.taint).chain([&self.taint]).any(Taint::is_set)
    }

    /// Shares the mark of untrusted content with its subagents, its parent, and any `other`.
    pub fn spread_taint(&mut self, other: Option<&Taint>) {
        taint::spread(
            &mut self.machine,
            self.caller.iter().map(|it| &it.taint).chain([&self.taint]).chain(other),
        );
    }

    /// The signal of a turn that is about to run, which handles cancel from now on.
    pub fn arm(&self) -> CancellationToken {
        self.inbox.arm(self.parent.child_token())
    }

    /// Gives the machine what has come in meanwhile: from handles, subagents and the background.
    pub fn drain_inbox(&mut self) -> &mut Machine {
        if let Some(spent) = self.machine.meter().collect() {
            self.machine.handle(Input::Spent(spent));
        }
        if let Some(ending) = self.summary.as_mut().and_then(Flight::ended) {
            self.summary = None;
            self.machine.handle(Input::Response(Lane::Background, ending));
        }
        // In this order, no result gets ahead of the mark of the subagent that has supplied it.
        let changes = self.inbox.take();
        self.spread_taint(None);
        for change in changes {
            self.intake.receive(&mut self.machine, change);
        }
        // A result that came in time is not overtaken while the hooks look at it.
        if let Some(now) = self.overdue().filter(|_| self.intake.is_empty()) {
            self.machine.handle(Input::Clock(now));
        }
        &mut self.machine
    }

    /// Likewise, with all that the hooks have to see first.
    pub async fn screen_inbox(&mut self) -> &mut Machine {
        self.drain_inbox();
        while !self.intake.is_empty() {
            self.intake.settle(&mut self.machine, self.id.as_deref()).await;
            self.drain_inbox();
        }
        &mut self.machine
    }

    /// Likewise, but only if a result is among it, which would settle its call.
    pub async fn screen_results(&mut self) -> &mut Machine {
        self.drain_inbox();
        if self.intake.has_result() {
            self.screen_inbox().await;
        }
        &mut self.machine
    }

    /// Tells the hooks, and the session that this one is a subagent of.
    pub async fn announce(&self, event: &Event) {
        chain::on_event(&*self.agent, event);
        if let Some(reporter) = &self.reporter {
            reporter.subagent(event).await;
        }
    }

    /// The time, if the deadline of a call has passed.
    fn overdue(&self) -> Option<u64> {
        let deadline = self.machine.state().calls.deadline()?;
        Some(clock::now()).filter(|now| *now >= deadline)
    }

    /// The changes that the machine has yet to get.
    pub fn queued(&self) -> Vec<Change> {
        self.intake.unscreened().cloned().chain(self.inbox.peek()).collect()
    }

    /// Makes a change behind those that handles have queued.
    pub fn change(&mut self, change: Change) {
        self.drain_inbox();
        self.intake.receive(&mut self.machine, change);
    }

    /// Looks at the machine as it will be once it has what handles have queued, if no hook objects.
    pub fn preview<T>(&self, look: impl FnOnce(&Machine) -> T) -> T {
        let (queued, overdue) = (self.queued(), self.overdue());
        if queued.is_empty() && overdue.is_none() {
            return look(&self.machine);
        }
        let mut copy = self.machine.branch(self.machine.state().clone(), None);
        queued
            .into_iter()
            .for_each(|change| copy.handle(intake::admit(&copy, &self.client, change)));
        overdue.into_iter().for_each(|now| copy.handle(Input::Clock(now)));
        look(&copy)
    }

    pub async fn save(&mut self) -> Result<(), Error> {
        let collected = self.collect_letters().await;
        self.screen_inbox().await;
        self.store().await.and(collected)
    }

    /// Stores what the machine has got so far.
    pub async fn store(&mut self) -> Result<(), Error> {
        match &mut self.journal {
            Some(journal) => closing::save(&mut self.machine, journal).await,
            None => Ok(()),
        }
    }

    /// Asks a dynamic slot for its tools.
    pub fn list(&self, slot: Key) -> BoxFuture<'static, Input> {
        let agent = Arc::clone(&self.agent);
        Box::pin(async move {
            let listings = join_all(agent.__sources(slot).into_iter().map(ToolSource::list)).await;
            let listings = listings.into_iter().map(|it| it.map_err(|error| error.to_string()));
            Input::Listed(slot, listings.collect())
        })
    }

    /// Reads the slots of `context` and `situation`.
    pub fn texts(&self) -> Input {
        let texts = self.machine.plan().declaration.texts.iter().filter_map(|slot| {
            Some(SlotText { name: slot.name.to_owned(), text: self.agent.__text(slot.name)? })
        });
        Input::Texts(texts.collect())
    }

    pub async fn list_all(&mut self) {
        for slot in self.machine.plan().slots() {
            let listed = self.list(slot.key).await;
            self.machine.handle(listed);
        }
    }

    /// Hands a durable session to a task that closes it. Nothing is to be done with it afterwards.
    pub fn close(&mut self) -> Option<oneshot::Receiver<Result<(), Error>>> {
        self.drain_inbox();
        let (journal, id) = self.journal.take().zip(self.id.clone())?;
        let (summary, calls) = (self.summary.take(), Arc::clone(&self.calls));
        if calls.try_write().is_err() {
            lingering::CALLS.leave(&lingering::key(&id, self.machine.state()), &calls);
        }
        let empty = self.machine.branch(State::default(), None);
        let machine = replace(&mut self.machine, empty);
        let spare = || Intake::new(Arc::clone(&self.agent), self.client.clone());
        let intake = (!self.intake.is_empty()).then(spare).map(|it| replace(&mut self.intake, it));
        let calls = [calls, Arc::clone(&self.background)];
        Some(Closing { machine, journal, intake, summary, calls }.spawn(id))
    }

    /// Whether a call still runs that has been given up on.
    fn has_stragglers(&self) -> bool {
        [&self.calls, &self.background].iter().any(|calls| calls.try_write().is_err())
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        if let Some(error) = self.drain_inbox().take_unsendable() {
            tracing::warn!(%error, "a dropped session had refused input that was steered in");
        }
        let Some(journal) = &mut self.journal else {
            // The summary has nowhere to land. What it has cost so far counts for a parent.
            let ending = self.summary.take().map(Flight::abandon);
            return ending
                .into_iter()
                .for_each(|it| self.machine.handle(Input::Response(Lane::Background, it)));
        };
        // With nothing left to store, the lease ends here and now.
        if let Some(Output::Store(facts)) = self.machine.poll() {
            journal.queue(facts);
        } else if self.summary.is_none() && self.intake.is_empty() && !self.has_stragglers() {
            return;
        }
        self.close();
    }
}
