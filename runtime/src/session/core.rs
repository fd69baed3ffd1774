//! A session without its agent's type, so that the loop is compiled once.

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::cost_meter::CostMeter;
use super::declared::Dispatch;
use super::exchange::Finished;
use super::handle::Inbox;
use crate::agent::declaration::Declaration;
use crate::client::Client;
use crate::error::{Error, ErrorKind};
use crate::journal::Journal;
use crate::turn::{Controls, Drift, Machine, Plan, State};
use crate::usage::PER_DOLLAR;
use crate::wire::{Request, Threads};

pub(super) struct Core {
    pub machine: Machine,
    pub agent: Arc<dyn Dispatch>,
    pub client: Client,
    pub inbox: Arc<Inbox>,
    pub cost_meter: Arc<CostMeter>,
    /// Cancelled with the call that this session is a subagent of.
    pub parent: CancellationToken,
    /// Held by a `serial` call for as long as it really runs, which may outlast its turn.
    pub serial: Arc<Mutex<()>>,
    pub threads: Threads,
    /// At most one summary. It outlives turns, but not the session.
    pub background: JoinSet<Finished>,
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
        let plan = Arc::new(Plan::new(declaration, &|key| agent.__signature(key)));
        let mut machine = Machine::new(plan, State::default(), !client.abilities().server_fallback);
        machine.record_build();
        Self::with(machine, agent, client)
    }

    fn with(machine: Machine, agent: Arc<dyn Dispatch>, client: Client) -> Self {
        Self {
            cost_meter: CostMeter::new(&machine.state, None),
            machine,
            agent,
            client,
            inbox: Arc::default(),
            parent: CancellationToken::new(),
            serial: Arc::default(),
            threads: Threads::default(),
            background: JoinSet::new(),
            journal: None,
            id: None,
            drift: Vec::new(),
            torn: 0,
        }
    }

    pub fn branch(&self, state: State) -> Self {
        let mut branch =
            Self::with(self.machine.branch(state), Arc::clone(&self.agent), self.client.clone());
        branch.belong_to(self.cost_meter.parent(), self.parent.clone());
        branch
    }

    /// Makes this a subagent's session.
    pub fn belong_to(&mut self, cost_meter: Option<Arc<CostMeter>>, cancel: CancellationToken) {
        self.cost_meter = CostMeter::new(&self.machine.state, cost_meter);
        self.parent = cancel;
    }

    /// The signal of a turn that is about to run, which handles cancel from now on.
    pub fn arm(&self) -> CancellationToken {
        self.inbox.arm(self.parent.child_token())
    }

    /// The machine, once it has what handles have queued and what subagents have spent.
    pub fn drain_inbox(&mut self) -> &mut Machine {
        self.cost_meter.charge(&std::mem::take(&mut self.machine.unbilled));
        self.machine.spend(self.cost_meter.collect());
        self.inbox.take().into_iter().for_each(|change| self.machine.change(change));
        &mut self.machine
    }

    /// The controls with what handles have queued.
    pub fn controls(&self) -> Controls {
        let mut controls = Controls::clone(&self.machine.state.controls);
        self.inbox.peek().iter().for_each(|change| controls.change(change, &self.machine.plan));
        controls
    }

    /// Hands new facts to the journal. Returns whether it has any to write.
    pub fn queue(&mut self) -> bool {
        let Some((journal, facts)) = self.journal.as_mut().zip(self.machine.unsaved.as_mut())
        else {
            return false;
        };
        journal.queue(facts.drain(..));
        journal.is_behind()
    }

    pub async fn save(&mut self) -> Result<(), Error> {
        self.drain_inbox();
        self.queue();
        match &mut self.journal {
            Some(journal) => journal.flush().await,
            None => Ok(()),
        }
    }

    /// Asks each dynamic slot for its tools.
    pub async fn list(&mut self) {
        for slot in self.machine.plan.slots() {
            let Some(source) = self.agent.__source(slot.key) else { continue };
            match source.list().await {
                Ok(tools) => {
                    let list =
                        tools.iter().map(|tool| (&*tool.name, &*tool.description, &*tool.schema));
                    self.machine.listed(slot, list.collect());
                }
                Err(error) => self.machine.unavailable(slot.key, error.to_string()),
            }
        }
        self.machine.all_listed();
    }

    pub async fn count_tokens(&mut self) -> Result<u64, Error> {
        self.list().await;
        let (machine, draft) = self.drain_inbox().next_request()?;
        self.client.count_tokens(Request::new(&machine, &draft, self.client.abilities())).await
    }

    pub fn limit_cost(&mut self, usd: f64) -> Result<(), Error> {
        if usd.is_nan() || usd < 0.0 {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format!("{usd} is not an amount to spend"),
            ));
        }
        let cap = usd.is_finite().then(|| (usd * PER_DOLLAR).round() as u64);
        if cap.is_some() {
            super::cost_meter::check_priced(&self.machine.model(), self.machine.is_fast())?;
        }
        self.drain_inbox().choose(|choices| choices.cost_cap = cap);
        self.cost_meter.set_cap(cap);
        Ok(())
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        self.drain_inbox();
        self.queue();
    }
}
