//! The calls of one reply: which start when, and what they wait for.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::calls::{self, Permit};
use super::catalog::Catalog;
use super::protocol::{CallResult, Launch};
use super::vetting::{Granted, Vet, Vetting, launch};
use super::wait::{self, Wait};
use super::{gate, taint};
use crate::agent::plan::Plan;
use crate::agent::tool::Key;
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::model::Feature;
use crate::state::{Awaited, Controls, Event, Fact, Ledger, Need, OpenCall, State};

const DEFAULT_MAX_PARALLEL_CALLS: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Round {
    /// Whether an earlier run left these calls. Their sources may have gone away since.
    resumed: bool,
    pub vetting: Vetting,
    /// The calls whose start this round has recorded.
    recorded: HashSet<String>,
    /// Those of them that have never begun to run, in this round or an earlier one.
    untried: HashSet<String>,
    /// The calls that are cleared to run beside the running ones, as soon as there is room.
    queued: VecDeque<String>,
    /// The calls that have been reported as needing approval.
    asked: HashSet<String>,
    running: HashSet<String>,
    /// The calls that run in the background, also those of earlier rounds.
    background: HashSet<String>,
    /// Results that were supplied before their tools had returned `Later`.
    early: HashMap<String, Result<Content, String>>,
    /// The controls that the running calls were last held against.
    permitted_by: Arc<Controls>,
}

pub(super) enum Schedule {
    /// Some calls have been answered, so that others may be next.
    Progressed,
    Vet(Vet),
    Run(Vec<Launch>),
    Hold(String, Option<Duration>),
    /// Nothing can start until a call has ended.
    Full,
    /// Nothing can run until something outside the turn has happened.
    Held(Error),
}

/// The calls up to the first barrier, by what is to become of them.
#[derive(Default)]
struct Batch<'a> {
    /// Each with what to tell the model.
    refused: Vec<(String, String)>,
    granted: Vec<Granted<'a>>,
    /// A slot that has to be listed before its call can be judged.
    unlisted: Option<Key>,
}

impl Round {
    pub fn resumed() -> Self {
        Self { resumed: true, ..Self::default() }
    }

    /// Becomes the round of the next reply.
    pub fn succeed(&mut self) {
        let Self { background, early, .. } = std::mem::take(self);
        *self = Self { background, early, ..Self::default() };
    }

    /// Whether a call runs that the next request has to wait for.
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn has_background(&self) -> bool {
        !self.background.is_empty()
    }

    /// Whether it [is running](Self::is_running), or has calls queued behind its own in the background.
    pub fn is_under_way(&self) -> bool {
        self.is_running() || !self.queued.is_empty() && !self.background.is_disjoint(&self.recorded)
    }

    pub fn runs(&self, id: &str) -> bool {
        self.running.contains(id) || self.background.contains(id)
    }

    pub fn is_starting_or_runs(&self, id: &str) -> bool {
        self.runs(id) || self.untried.contains(id)
    }

    /// The calls to see to: those of the reply, behind any that a crash has left in the background.
    pub fn due<'a>(&self, state: &'a State) -> impl Iterator<Item = &'a OpenCall> {
        let lost = state.calls.unfinished().filter(|call| !self.background.contains(call.id()));
        lost.chain(state.calls.unanswered())
    }

    /// As many of the queued calls as there is room for. One that may no longer run leaves the
    /// queue, and is seen to once the others have ended.
    pub fn dequeue(&mut self, ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) -> Vec<Launch> {
        let limit = plan.declaration.max_parallel_calls.unwrap_or(DEFAULT_MAX_PARALLEL_CALLS);
        let own = self.background.intersection(&self.recorded).count();
        let (room, mut launches) = (limit.saturating_sub(self.running.len() + own), Vec::new());
        while let Some(id) = self.queued.get(launches.len()).filter(|_| launches.len() < room) {
            let state = ledger.state();
            let call = state.calls.get(id).filter(|call| call.result().is_none());
            match call.map(|call| (call, calls::permit(state, catalog, call, self.has_tried(call))))
            {
                Some((call, Permit::Granted(tool))) if !gate::lacks_approval(state, call, tool) => {
                    let in_background =
                        call.is_detached || tool.policy.background && can_detach(plan, state, call);
                    launches.push(Launch { in_background, ..launch(call, tool) });
                }
                _ => _ = self.queued.remove(launches.len()),
            }
        }
        launches.iter().for_each(|launch| self.record_start(ledger, &launch.id));
        launches
    }

    /// Moves the round on while no call runs but in the background.
    pub fn schedule(&mut self, ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) -> Schedule {
        let state = ledger.state();
        let Batch { refused, mut granted, unlisted } = self.batch(state, catalog);
        if !refused.is_empty() {
            for (id, why) in refused {
                self.take_back_start(ledger, &id);
                calls::answer(ledger, plan, &id, Err(why));
            }
            return Schedule::Progressed;
        }
        if plan.declaration.has_hooks
            && let Some(vet) = self.vetting.next(plan, state, &granted)
        {
            return Schedule::Vet(vet);
        }
        let count = granted.len();
        granted.retain(|(call, tool)| !gate::lacks_approval(state, call, tool));
        let is_down = |(_, tool): &&Granted<'_>| self.resumed && catalog.is_down(tool);
        let ready = granted.iter().filter(|it| !is_down(it));
        let ready: VecDeque<String> = ready.map(|(call, _)| call.id().to_owned()).collect();
        if !ready.is_empty() {
            self.queued = ready;
            let launches = self.dequeue(ledger, plan, catalog);
            return if launches.is_empty() { Schedule::Full } else { Schedule::Run(launches) };
        }
        let down = granted.first().map(|(_, tool)| tool.key).or(unlisted);
        let down = down.filter(|_| granted.len() == count);
        match wait::step(ledger, plan) {
            Some(Wait::Answered) => Schedule::Progressed,
            Some(Wait::Begins(id, limit)) => Schedule::Hold(id, limit),
            None => self.held(ledger, plan, catalog, down),
        }
    }

    /// A serial call is a barrier: it starts when all before it are done, and none behind it starts
    /// until it is done.
    fn batch<'a>(&self, state: &'a State, catalog: &'a Catalog) -> Batch<'a> {
        let mut batch = Batch::default();
        for (index, call) in self.due(state).enumerate() {
            let serial = catalog.callable(&call.tool_use.name).is_some_and(|it| it.policy.serial);
            match calls::permit(state, catalog, call, self.has_tried(call)) {
                Permit::Refused(why) => batch.refused.push((call.id().to_owned(), why)),
                // It may turn out to be serial.
                Permit::Unlisted(slot) => return Batch { unlisted: Some(slot), ..batch },
                Permit::Granted(tool)
                    if let Some(why) = catalog.doubt(tool).filter(|_| !self.resumed) =>
                {
                    let why =
                        format!("The call was not started, because its source is down: {why}");
                    batch.refused.push((call.id().to_owned(), why));
                }
                Permit::Granted(tool) if !serial || index == 0 => batch.granted.push((call, tool)),
                Permit::Granted(_) | Permit::Awaited => {}
            }
            if serial {
                break;
            }
        }
        batch
    }

    /// Takes a result that has been supplied for the call `id`.
    pub fn supplied(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        catalog: &Catalog,
        id: String,
        result: Result<Content, String>,
    ) {
        match self.runs(&id) {
            true if !self.early.contains_key(&id) => _ = self.early.insert(id, result),
            false if !self.untried.contains(&id) => {
                calls::supply(ledger, plan, catalog, id, result)
            }
            _ => ledger.emit(Event::SupplyIgnored { id }),
        }
    }

    pub fn launched(&mut self, ledger: &mut Ledger, launches: &[Launch]) {
        self.permitted_by = Arc::clone(&ledger.state().controls);
        self.queued.drain(..launches.len().min(self.queued.len()));
        for Launch { id, in_background, .. } in launches {
            ledger.launched(id);
            let running = if *in_background { &mut self.background } else { &mut self.running };
            running.insert(id.clone());
            let call = ledger.state().calls.get(id).filter(|it| *in_background && !it.is_detached);
            if let Some(call) = call.map(|call| call.tool_use.clone()) {
                ledger.commit(Fact::Detached(call));
            }
        }
    }

    /// The launched calls whose tools have been withdrawn since. They may not have begun yet.
    pub fn withdrawn(&mut self, state: &State, catalog: &Catalog) -> Vec<String> {
        if Arc::ptr_eq(&self.permitted_by, &state.controls) {
            return Vec::new();
        }
        let launched = state.calls.unanswered().filter(|call| self.running.contains(call.id()));
        let withdrawn = launched.filter(|call| {
            matches!(calls::permit(state, catalog, call, false), Permit::Refused(_))
        });
        let ids: Vec<String> = withdrawn.map(|call| call.id().to_owned()).collect();
        if ids.is_empty() {
            self.recalled(state);
        }
        ids
    }

    pub fn recalled(&mut self, state: &State) {
        self.permitted_by = Arc::clone(&state.controls);
    }

    pub fn ended(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        catalog: &Catalog,
        id: &str,
        result: CallResult,
    ) {
        self.running.remove(id);
        self.background.remove(id);
        if !matches!(result, CallResult::NeverBegan) {
            self.untried.remove(id);
        }
        match result {
            CallResult::NeverBegan => self.take_back_start(ledger, id),
            CallResult::Interrupted => {}
            CallResult::Returned(result) => calls::deliver(ledger, plan, catalog, id, result),
            CallResult::Later(later, deadline) => {
                // Its result may come under a build that no longer has the tool.
                let call = ledger.state().calls.get(id);
                let tool = call.and_then(|call| catalog.callable(&call.tool_use.name));
                tool.into_iter().for_each(|tool| taint::note_tool(ledger, tool));
                let awaited = Awaited { note: later.note, deadline };
                ledger.commit(Fact::Awaited { id: id.to_owned(), awaited });
            }
        }
        if let Some((id, result)) = self.early.remove_entry(id) {
            self.supplied(ledger, plan, catalog, id, result);
        }
    }

    /// Ends the round, in which nothing runs any more but in the background. A call that never began
    /// is free to run later.
    pub fn release(&mut self, ledger: &mut Ledger) {
        self.queued.clear();
        let open = ledger.state().calls.unanswered().map(|call| call.id().to_owned());
        open.collect::<Vec<_>>().iter().for_each(|id| self.take_back_start(ledger, id));
    }

    fn has_tried(&self, call: &OpenCall) -> bool {
        call.has_started() && !self.untried.contains(call.id())
    }

    /// Nothing can run, perhaps because a slot is `down`. The calls behind a barrier are vetted too,
    /// so that a person can decide on all at once.
    fn held(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        catalog: &Catalog,
        down: Option<Key>,
    ) -> Schedule {
        self.release(ledger);
        let state = ledger.state();
        let granted = self.due(state).filter_map(|call| {
            match calls::permit(state, catalog, call, self.has_tried(call)) {
                Permit::Granted(tool) => Some((call, tool)),
                _ => None,
            }
        });
        if let Some(vet) = self.vetting.next(plan, state, &granted.collect::<Vec<_>>()) {
            return Schedule::Vet(vet);
        }
        gate::record_holds(ledger, plan, catalog);
        self.ask(ledger, plan, catalog);
        let Some(slot) = down else {
            return Schedule::Held(gate::waiting(plan, ledger.state(), catalog));
        };
        let why = catalog.outage(slot).unwrap_or_default();
        let message = format!("a call waits for `{slot}`, which cannot be listed: {why}");
        Schedule::Held(Error::new(ErrorKind::ToolUnavailable, message))
    }

    fn ask(&mut self, ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) {
        let pending = gate::pending(plan, ledger.state(), catalog).map(|(call, _)| call);
        let pending: Vec<_> = pending.filter(|call| call.needs() == Need::Approval).collect();
        for call in pending {
            if !self.runs(call.id()) && self.asked.insert(call.id().to_owned()) {
                gate::report(ledger, &call);
            }
        }
    }

    /// A call that runs again is recorded again, which also proves that the lease still holds.
    fn record_start(&mut self, ledger: &mut Ledger, id: &str) {
        if self.recorded.insert(id.to_owned()) {
            if !ledger.state().calls.get(id).is_some_and(OpenCall::has_started) {
                self.untried.insert(id.to_owned());
            }
            ledger.commit(Fact::Started(id.to_owned()));
        }
    }

    fn take_back_start(&mut self, ledger: &mut Ledger, id: &str) {
        if self.untried.remove(id) {
            self.recorded.remove(id);
            ledger.commit(Fact::NotStarted(id.to_owned()));
        }
    }
}

/// Where it cannot, the call is an ordinary one.
fn can_detach(plan: &Plan, state: &State, call: &OpenCall) -> bool {
    state.history.can_wait()
        && !call.tool_use.programmatic
        && plan.shared_features(&state.model(plan)).has(Feature::AsyncTools)
}
