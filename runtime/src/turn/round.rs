//! The calls of one reply: which start when, and what they wait for.

use std::collections::HashSet;
use std::sync::Arc;

use super::calls::{self, Permit};
use super::catalog::Catalog;
use super::protocol::{CallResult, Launch};
use crate::agent::plan::Plan;
use crate::agent::tool::{Key, ToolSpec};
use crate::error::{Error, ErrorKind};
use crate::state::{Controls, Event, Fact, Ledger, OpenCall, State};

#[derive(Debug, Default)]
pub(super) struct Round {
    /// Whether an earlier run left these calls. Their sources may have gone away since.
    resumed: bool,
    /// The calls whose arguments have been found valid.
    checked: HashSet<String>,
    /// The calls whose start this round has recorded.
    recorded: HashSet<String>,
    /// Those of them that have never begun to run, in this round or an earlier one.
    untried: HashSet<String>,
    running: HashSet<String>,
    /// The controls that the running calls were last held against.
    permitted_by: Arc<Controls>,
}

pub(super) enum Schedule {
    /// Some calls have been answered, so that others may be next.
    Progressed,
    /// No person is asked about arguments that the tool could not read.
    Check(Vec<Launch>),
    Run(Vec<Launch>),
    /// Nothing can run until something outside the turn has happened.
    Held(Error),
}

/// What a call waits for.
enum Hold {
    Approval,
    Source(Key),
}

impl Round {
    pub fn resumed() -> Self {
        Self { resumed: true, ..Self::default() }
    }

    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Moves the round on while no call runs. A serial call is a barrier: it starts when all before
    /// it are done, and none behind it starts until it is done.
    pub fn schedule(&mut self, ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) -> Schedule {
        let state = ledger.state();
        let (mut refused, mut launches, mut holds) = (Vec::new(), Vec::new(), Vec::new());
        for (index, call) in state.calls.unanswered().enumerate() {
            let serial = catalog.callable(&call.tool_use.name).is_some_and(|it| it.policy.serial);
            match calls::permit(state, catalog, call, self.has_tried(call)) {
                Permit::Refused(why) => refused.push((call.id().to_owned(), why)),
                Permit::Unlisted(slot) => {
                    // It may turn out to be serial.
                    holds.push(Hold::Source(slot));
                    break;
                }
                Permit::Granted(_) if serial && index > 0 => {}
                Permit::Granted(tool) => match self.hold(catalog, call, tool) {
                    Some(hold) => holds.push(hold),
                    None => launches.push(launch(call, tool)),
                },
            }
            if serial {
                break;
            }
        }

        if !refused.is_empty() {
            for (id, why) in refused {
                self.take_back_start(ledger, &id);
                calls::answer(ledger, plan, &id, Err(why));
            }
            return Schedule::Progressed;
        }
        if !launches.is_empty() {
            launches.iter().for_each(|launch| self.record_start(ledger, &launch.id));
            return Schedule::Run(launches);
        }
        self.held(ledger, catalog, &holds)
    }

    pub fn checked(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        id: String,
        check: Result<(), String>,
    ) {
        match check {
            Ok(()) => _ = self.checked.insert(id),
            Err(why) => calls::answer(ledger, plan, &id, Err(why)),
        }
    }

    pub fn launched(&mut self, ledger: &mut Ledger, launches: &[Launch]) {
        self.permitted_by = Arc::clone(&ledger.state().controls);
        for Launch { id, input, tool } in launches {
            self.running.insert(id.clone());
            let (id, name, input) = (id.clone(), tool.name.clone(), input.clone());
            ledger.emit(Event::ToolStarted { id, name, input });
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
        match result {
            CallResult::NeverBegan => self.take_back_start(ledger, id),
            CallResult::Interrupted => _ = self.untried.remove(id),
            CallResult::Returned(result) => {
                self.untried.remove(id);
                let call = ledger.state().calls.get(id).filter(|_| result.is_ok());
                let tool = call.and_then(|call| catalog.callable(&call.tool_use.name));
                for key in tool.map(|tool| tool.policy.unlocks).unwrap_or_default() {
                    ledger.edit_controls(|controls| controls.set_offered(plan, key, true));
                }
                calls::answer(ledger, plan, id, result);
            }
        }
    }

    /// Ends the round, in which nothing runs any more. A call that never began is free to run later.
    pub fn release(&mut self, ledger: &mut Ledger) {
        let open = ledger.state().calls.unanswered().map(|call| call.id().to_owned());
        open.collect::<Vec<_>>().iter().for_each(|id| self.take_back_start(ledger, id));
    }

    fn has_tried(&self, call: &OpenCall) -> bool {
        call.has_started() && !self.untried.contains(call.id())
    }

    fn hold(&self, catalog: &Catalog, call: &OpenCall, tool: &ToolSpec) -> Option<Hold> {
        if tool.policy.approve && !call.is_approved() {
            return Some(Hold::Approval);
        }
        (self.resumed && catalog.outage(tool.key).is_some()).then_some(Hold::Source(tool.key))
    }

    fn held(&self, ledger: &Ledger, catalog: &Catalog, holds: &[Hold]) -> Schedule {
        let state = ledger.state();
        let unchecked: Vec<Launch> = calls::pending(state, catalog)
            .filter(|(call, _)| !self.checked.contains(call.id()))
            .filter_map(|(call, tool)| Some(launch(state.calls.get(call.id())?, tool)))
            .collect();
        if !unchecked.is_empty() {
            return Schedule::Check(unchecked);
        }
        Schedule::Held(match holds {
            [Hold::Source(slot), ..]
                if !holds.iter().any(|hold| matches!(hold, Hold::Approval)) =>
            {
                let why = catalog.outage(slot).unwrap_or_default();
                let message = format!("a call waits for `{slot}`, which cannot be listed: {why}");
                Error::new(ErrorKind::ToolUnavailable, message)
            }
            _ => calls::approval_needed(state, catalog, "waits for approval"),
        })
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

fn launch(call: &OpenCall, tool: &Arc<ToolSpec>) -> Launch {
    Launch { id: call.id().to_owned(), input: call.tool_use.input.clone(), tool: Arc::clone(tool) }
}
