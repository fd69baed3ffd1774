//! Which calls wait for an approval, and which for their results.

use super::calls::{Permit, permit};
use super::catalog::Catalog;
use crate::agent::plan::Plan;
use crate::agent::tool::ToolSpec;
use crate::error::{Error, ErrorKind};
use crate::state::{Fact, Gate, Ledger, Need, OpenCall, PendingCall, Phase, State, Terms};

const AFTER_UNTRUSTED: &str =
    "the session has read untrusted content, and this tool can send or change something";

/// What `given` comes to under the flags of `tool`. No hook outranks untrusted content.
pub(super) fn in_force(state: &State, tool: &ToolSpec, given: &Gate) -> Gate {
    match given {
        Gate::Held(Some(_)) => given.clone(),
        _ if state.is_tainted() && tool.policy.outbound => Gate::Held(Some(AFTER_UNTRUSTED.into())),
        Gate::AsDeclared if tool.policy.approve => Gate::Held(None),
        Gate::Allowed if !tool.policy.approve => Gate::AsDeclared,
        _ => given.clone(),
    }
}

pub(super) fn lacks_approval(state: &State, call: &OpenCall, tool: &ToolSpec) -> bool {
    !call.is_approved() && in_force(state, tool, &call.terms.gate).is_held()
}

/// Stores the holds that follow from more than the flag `approve`, so that no deploy lifts them.
pub(super) fn record_holds(ledger: &mut Ledger, plan: &Plan, catalog: &Catalog) {
    let state = ledger.state();
    let holds = state.calls.open().filter(|call| !call.is_approved()).filter_map(|call| {
        let Permit::Granted(tool) = permit(state, catalog, call, false) else { return None };
        let gate = in_force(state, tool, &call.terms.gate);
        let Gate::Held(reason) = &gate else { return None };
        let is_new = (reason.is_some() || plan.declaration.has_hooks) && gate != call.terms.gate;
        let terms = || Terms { gate, input: call.terms.input.clone() };
        is_new.then(|| Fact::Terms { id: call.id().to_owned(), terms: terms() })
    });
    holds.collect::<Vec<_>>().into_iter().for_each(|fact| ledger.commit(fact));
}

/// What a person can give `call`. An approval can be repeated, and taken back until the call starts.
pub(super) fn need(plan: &Plan, state: &State, catalog: &Catalog, call: &OpenCall) -> Option<Need> {
    // After a crash the hooks may have yet to deny, allow or edit the call.
    let is_unruled = plan.declaration.has_hooks
        && state.phase == Phase::Running
        && !(call.terms.gate.is_held() || call.is_approved());
    let is_gated = match permit(state, catalog, call, call.has_started()) {
        _ if call.result().is_some() || state.is_wait(call) => false,
        Permit::Awaited => return Some(Need::Result),
        Permit::Granted(tool) => !is_unruled && in_force(state, tool, &call.terms.gate).is_held(),
        Permit::Unlisted(_) => call.is_approved(),
        Permit::Refused(_) => false,
    };
    is_gated.then_some(Need::Approval)
}

/// The calls that wait, each with its tool if that has yet to run.
pub(super) fn pending<'a>(
    plan: &'a Plan,
    state: &'a State,
    catalog: &'a Catalog,
) -> impl Iterator<Item = (PendingCall, Option<&'a ToolSpec>)> {
    state.calls.open().filter(|call| !call.is_approved()).filter_map(|call| {
        let needs = need(plan, state, catalog, call)?;
        let tool = catalog.callable(&call.tool_use.name).filter(|_| needs == Need::Approval);
        let pending =
            match (call.awaited(), tool.map(|tool| in_force(state, tool, &call.terms.gate))) {
                (Some(awaited), _) => PendingCall::result(call, awaited.note.clone()),
                (None, Some(Gate::Held(reason))) => PendingCall::approval(call, reason),
                (None, _) => PendingCall::approval(call, None),
            };
        Some((pending, tool.map(|tool| &**tool)))
    })
}

/// Records that `call` needs approval.
pub(super) fn report(ledger: &mut Ledger, call: &PendingCall) {
    ledger
        .commit(Fact::Asked { id: call.id().to_owned(), reason: call.reason().map(str::to_owned) });
}

/// New input would pass over a decision that a person is making or has made, or over a result.
pub(super) fn check_none_waits(plan: &Plan, state: &State, catalog: &Catalog) -> Result<(), Error> {
    let calls = state.calls.unanswered();
    let waiting = calls.filter_map(|call| Some((need(plan, state, catalog, call)?, call)));
    let waiting: Vec<_> = waiting.map(|(need, call)| (need, &*call.tool_use.name)).collect();
    match waiting.is_empty() {
        true => Ok(()),
        false => Err(waiting_error(&waiting, "needs approval and has not run")),
    }
}

/// The error of a run in which nothing is left to do but wait.
pub(super) fn waiting(plan: &Plan, state: &State, catalog: &Catalog) -> Error {
    let pending: Vec<_> = pending(plan, state, catalog).map(|(call, _)| call).collect();
    let waiting: Vec<_> = pending.iter().map(|call| (call.needs(), call.name())).collect();
    waiting_error(&waiting, "waits for approval")
}

/// Approvals come first, and `how` describes a call that needs one.
fn waiting_error(calls: &[(Need, &str)], how: &str) -> Error {
    let (need, kind, how) = match calls.iter().any(|(need, _)| *need == Need::Approval) {
        true => (Need::Approval, ErrorKind::ApprovalNeeded, how),
        false => (Need::Result, ErrorKind::ResultNeeded, "waits for its result"),
    };
    let names: Vec<&str> = calls.iter().filter(|it| it.0 == need).map(|it| it.1).collect();
    Error::new(kind, format!("a call of `{}` {how}", names.join("`, `")))
}
