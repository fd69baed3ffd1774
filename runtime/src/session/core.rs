//! A session without its agent's type, so that the loop is compiled once.

use std::sync::Arc;

use tokio::sync::{RwLock, oneshot};
use tokio_util::sync::CancellationToken;

use super::closing::{self, Closing};
use super::declared::Dispatch;
use super::flight::Flight;
use super::inbox::Inbox;
use super::lingering;
use crate::BoxFuture;
use crate::agent::declaration::Declaration;
use crate::agent::plan::Plan;
use crate::agent::tool::Key;
use crate::client::Client;
use crate::error::Error;
use crate::journal::Journal;
use crate::state::{CostMeter, Drift, State};
use crate::turn::{Change, Input, Lane, Machine, Output};

pub(super) struct Core {
    pub machine: Machine,
    pub agent: Arc<dyn Dispatch>,
    pub client: Client,
    pub inbox: Arc<Inbox>,
    /// Cancelled with the call that this session is a subagent of.
    pub parent: CancellationToken,
    /// Each call holds this for as long as it really runs, which may outlast its turn. A `serial`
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
        let plan = Plan::new(declaration, &|key| agent.__signature(key), client.service());
        Self::with(Machine::new(Arc::new(plan), client.retries()), agent, client)
    }

    fn with(machine: Machine, agent: Arc<dyn Dispatch>, client: Client) -> Self {
        Self {
            machine,
            agent,
            client,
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
        branch.parent = self.parent.clone();
        branch
    }

    /// Makes this new session a subagent's.
    pub fn belong_to(&mut self, meter: Arc<CostMeter>, cancel: CancellationToken) {
        self.machine = self.machine.branch(self.machine.state().clone(), Some(meter));
        self.parent = cancel;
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
        for change in self.inbox.take() {
            self.machine.handle(self.admit(change));
        }
        &mut self.machine
    }

    /// Input that the platform could never take does not get into the journal.
    pub fn admit(&self, change: Change) -> Input {
        match change {
            Change::Steer(input) => match self.client.admit_input(&input) {
                Ok(()) => Input::Change(Change::Steer(input)),
                Err(error) => Input::Unsendable(error.with_input(input)),
            },
            change => Input::Change(change),
        }
    }

    /// Makes a change behind those that handles have queued.
    pub fn change(&mut self, change: Change) {
        self.drain_inbox().handle(Input::Change(change));
    }

    /// Looks at the machine as it will be once it has what handles have queued.
    pub fn preview<T>(&self, look: impl FnOnce(&Machine) -> T) -> T {
        let queued = self.inbox.peek();
        if queued.is_empty() {
            return look(&self.machine);
        }
        let mut copy = self.machine.branch(self.machine.state().clone(), None);
        queued.into_iter().for_each(|change| copy.handle(self.admit(change)));
        look(&copy)
    }

    pub async fn save(&mut self) -> Result<(), Error> {
        self.drain_inbox();
        match &mut self.journal {
            Some(journal) => closing::save(&mut self.machine, journal).await,
            None => Ok(()),
        }
    }

    /// Asks a dynamic slot for its tools.
    pub fn list(&self, slot: Key) -> BoxFuture<'static, Input> {
        let agent = Arc::clone(&self.agent);
        Box::pin(async move {
            let tools = match agent.__source(slot) {
                Some(source) => source.list().await.map_err(|error| error.to_string()),
                None => Ok(Vec::new()),
            };
            Input::Listed(slot, tools)
        })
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
        if self.has_stragglers() {
            lingering::CALLS.leave(&lingering::key(&id, self.machine.state()), &calls);
        }
        let empty = self.machine.branch(State::default(), None);
        let machine = std::mem::replace(&mut self.machine, empty);
        Some(Closing { machine, journal, summary, calls }.spawn(id))
    }

    /// Whether a call still runs that has been given up on.
    fn has_stragglers(&self) -> bool {
        self.calls.try_write().is_err()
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
        } else if self.summary.is_none() && !self.has_stragglers() {
            return;
        }
        self.close();
    }
}
