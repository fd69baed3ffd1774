//! Which calls are permitted, and how each gets exactly one result.

use std::sync::Arc;

use super::catalog::Catalog;
use crate::agent::plan::Plan;
use crate::agent::tool::{Key, ToolSpec};
use crate::api::{INVALID_INPUT, is_blank};
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::state::{Event, Fact, Ledger, OpenCall, State};

const DEFAULT_MAX_RESULT_BYTES: usize = 256 * 1024;
const UNKNOWN_OUTCOME: &str =
    "The call was interrupted, and its outcome is unknown: it may or may not have had its effect.";
const RETRACTED: &str = "The call was started, but its result was withdrawn and cannot be shown.";

/// A tool call that waits for a person's decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingCall {
    id: String,
    name: String,
    input: String,
}

impl PendingCall {
    /// What to pass to `approve` or `deny`.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments, as the text of a JSON object.
    #[must_use]
    pub fn input(&self) -> &str {
        &self.input
    }
}

pub(super) enum Permit<'a> {
    Granted(&'a Arc<ToolSpec>),
    /// Nothing can be said until this slot has been listed.
    Unlisted(Key),
    /// What to tell the model in place of a result.
    Refused(String),
}

/// `tried` is whether the call may have run before.
pub(super) fn permit<'a>(
    state: &State,
    catalog: &'a Catalog,
    call: &OpenCall,
    tried: bool,
) -> Permit<'a> {
    let (name, input) = (&call.tool_use.name, &call.tool_use.input);
    let known = catalog.callable(name);
    if known.is_none()
        && let Some(slot) = catalog.unlisted_home_of(state, name)
    {
        return Permit::Unlisted(slot);
    }
    let tool = known.filter(|tool| catalog.is_usable(state, tool));
    if tried && !tool.is_some_and(|tool| tool.policy.idempotent) {
        return Permit::Refused(UNKNOWN_OUTCOME.into());
    }
    let Some(tool) = tool else {
        let names = catalog.offered(state, &state.controls);
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        return Permit::Refused(format!(
            "The tool `{name}` is not available. Available tools: {names}."
        ));
    };
    if input.starts_with(INVALID_INPUT) {
        return Permit::Refused(format!("The input was not a valid JSON object: {input}"));
    }
    Permit::Granted(tool)
}

/// The calls that a person has to decide on or has approved, and that have not run.
fn gated<'a>(state: &'a State, catalog: &'a Catalog) -> impl Iterator<Item = &'a OpenCall> {
    state.calls.unanswered().filter(|call| match permit(state, catalog, call, call.has_started()) {
        Permit::Granted(tool) => tool.policy.approve,
        Permit::Unlisted(_) => call.is_approved(),
        Permit::Refused(_) => false,
    })
}

/// An approval can be repeated, and can be taken back until the call starts.
pub(super) fn is_gated(state: &State, catalog: &Catalog, id: &str) -> bool {
    gated(state, catalog).any(|call| call.id() == id)
}

/// The calls that wait for a person, each with its tool.
pub(super) fn pending<'a>(
    state: &'a State,
    catalog: &'a Catalog,
) -> impl Iterator<Item = (PendingCall, &'a Arc<ToolSpec>)> {
    gated(state, catalog).filter(|call| !call.is_approved()).filter_map(|call| {
        let (id, name, input) = (call.id(), &call.tool_use.name, &call.tool_use.input);
        let pending = PendingCall { id: id.to_owned(), name: name.clone(), input: input.clone() };
        Some((pending, catalog.callable(name)?))
    })
}

/// New input would pass over a decision that a person is making, or has made.
pub(super) fn check_none_gated(state: &State, catalog: &Catalog) -> Result<(), Error> {
    match gated(state, catalog).next() {
        None => Ok(()),
        Some(_) => Err(approval_needed(state, catalog, "needs approval and has not run")),
    }
}

pub(super) fn approval_needed(state: &State, catalog: &Catalog, how: &str) -> Error {
    let names: Vec<&str> = gated(state, catalog).map(|call| &*call.tool_use.name).collect();
    Error::new(ErrorKind::ApprovalNeeded, format!("a call of `{}` {how}", names.join("`, `")))
}

/// Gives a call its result. `Err` is the text of an error.
pub(super) fn answer(ledger: &mut Ledger, plan: &Plan, id: &str, result: Result<Content, String>) {
    let Some(call) = ledger.state().calls.get(id) else { return };
    let is_error = result.is_err();
    let mut output = result.unwrap_or_else(|why| match is_blank(&why) {
        true => "The call failed.".into(),
        false => why.into(),
    });
    output.cap(plan.declaration.max_result_bytes.unwrap_or(DEFAULT_MAX_RESULT_BYTES));
    let (name, result) =
        (call.tool_use.name.clone(), call.tool_use.result(&output.blocks(), is_error));
    ledger.commit(Fact::Finished { id: id.to_owned(), result });
    ledger.emit(Event::ToolFinished { id: id.to_owned(), name, output, is_error });
}

/// Gives every call that has no result an error.
pub(super) fn abandon(ledger: &mut Ledger, plan: &Plan, because: &str) {
    let open = ledger.state().calls.unanswered();
    let open: Vec<_> = open.map(|call| (call.id().to_owned(), call.has_started())).collect();
    for (id, tried) in open {
        let why = format!("The call was not started, because {because}.");
        answer(ledger, plan, &id, Err(if tried { UNKNOWN_OUTCOME.into() } else { why }));
    }
}

/// Leaves no result in a tool's own words, and no call without one.
pub(super) fn retract_results(ledger: &mut Ledger, plan: &Plan) {
    let calls = ledger.state().calls.all().iter();
    let ran = calls.filter(|call| call.has_started() && call.result().is_some());
    for id in ran.map(|call| call.id().to_owned()).collect::<Vec<_>>() {
        answer(ledger, plan, &id, Err(RETRACTED.into()));
    }
    abandon(ledger, plan, "it was retracted");
}
