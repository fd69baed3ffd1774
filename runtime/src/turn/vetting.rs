//! What a call goes through before it starts: the check of its arguments, and then the hooks.
//!
//! Nothing here outlasts a run, so the hooks see each call once more after any wait.

use std::collections::HashSet;
use std::sync::Arc;

use super::catalog::Catalog;
use super::decision::Decision;
use super::protocol::{Launch, Ruling};
use super::{calls, gate};
use crate::agent::plan::Plan;
use crate::agent::tool::ToolSpec;
use crate::state::{Fact, Gate, Ledger, OpenCall, State, Terms};

#[derive(Debug, Default)]
pub(super) struct Vetting {
    /// The calls whose arguments have been found valid.
    checked: HashSet<String>,
    /// The calls that the hooks have not denied.
    ruled: HashSet<String>,
    /// Whether the hooks are being asked.
    pub is_consulting: bool,
}

pub(super) enum Vet {
    /// Neither a person nor a hook is asked about arguments that the tool could not read.
    Check(Vec<Launch>),
    Consult(Vec<Launch>),
}

/// A call that is permitted, and its tool.
pub(super) type Granted<'a> = (&'a OpenCall, &'a Arc<ToolSpec>);

impl Vetting {
    /// What these calls have yet to go through. A tool checks its own arguments, so a call that
    /// nobody else is asked about is spared that.
    pub fn next(&self, plan: &Plan, state: &State, calls: &[Granted<'_>]) -> Option<Vet> {
        let has_hooks = plan.declaration.has_hooks;
        let unchecked = calls.iter().filter(|(call, tool)| {
            (has_hooks || gate::lacks_approval(state, call, tool))
                && !self.checked.contains(call.id())
        });
        let unchecked: Vec<Launch> = unchecked.map(|(call, tool)| launch(call, tool)).collect();
        if !unchecked.is_empty() {
            return Some(Vet::Check(unchecked));
        }
        // A hold stands until a person lifts it.
        let is_held = |call: &OpenCall| call.terms.gate.is_held() && !call.is_approved();
        let unruled = calls
            .iter()
            .filter(|(call, _)| has_hooks && !is_held(call) && !self.ruled.contains(call.id()));
        // Edits do not pile up from one run to the next.
        let unruled = unruled.map(|(call, tool)| match is_final(call) {
            true => launch(call, tool),
            false => Launch { input: call.tool_use.input.clone(), ..launch(call, tool) },
        });
        Some(unruled.collect()).filter(|it: &Vec<Launch>| !it.is_empty()).map(Vet::Consult)
    }

    /// The call `id` is approved in the middle of a run, so the hooks get their last word.
    pub fn rule_again(&mut self, id: &str) {
        self.ruled.remove(id);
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

    pub fn ruled(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        catalog: &Catalog,
        rulings: Vec<Ruling>,
    ) {
        self.is_consulting = false;
        for Ruling { id, decision, input } in rulings {
            let state = ledger.state();
            let Some(call) = state.calls.get(&id).filter(|it| it.result().is_none()) else {
                continue;
            };
            let Some(tool) = catalog.callable(&call.tool_use.name) else { continue };
            match terms(state, (call, tool), decision, input) {
                Ok(terms) => {
                    if terms != call.terms {
                        ledger.commit(Fact::Terms { id: id.clone(), terms });
                    }
                    self.ruled.insert(id);
                }
                Err(why) => {
                    let tried = call.has_started();
                    calls::deny(ledger, plan, &id, &why, tried);
                }
            }
        }
    }
}

/// Whether a hook can do no more than deny it. What a person has approved is what runs, and what
/// runs again after a crash is what ran before.
fn is_final(call: &OpenCall) -> bool {
    call.is_approved() || call.has_started()
}

/// The terms that the hooks have left a call on, or why it does not run.
fn terms(
    state: &State,
    (call, tool): Granted<'_>,
    decision: Decision,
    input: Result<String, String>,
) -> Result<Terms, String> {
    let given = match decision {
        Decision::Deny(why) => return Err(format!("The call was denied. {why}")),
        _ if is_final(call) => return Ok(call.terms.clone()),
        Decision::Ask(reason) => Gate::Held(Some(reason)),
        Decision::Allow => Gate::Allowed,
        Decision::Continue => Gate::AsDeclared,
    };
    let input = input.map_err(|why| {
        format!("The call was not run, because the application made its arguments invalid. {why}")
    })?;
    let input = Some(input).filter(|input| *input != call.tool_use.input);
    Ok(Terms { input, gate: gate::in_force(state, tool, &given) })
}

pub(super) fn launch(call: &OpenCall, tool: &Arc<ToolSpec>) -> Launch {
    let (id, input) = (call.id().to_owned(), call.input().to_owned());
    Launch {
        id,
        input,
        tool: Arc::clone(tool),
        is_approved: call.is_approved(),
        is_final: is_final(call),
        in_background: call.is_detached,
    }
}
