//! Which calls are permitted, and how each gets exactly one result.

use std::sync::Arc;
use std::time::Duration;

use super::catalog::Catalog;
use super::taint;
use crate::agent::plan::Plan;
use crate::agent::tool::{CallPolicy, Key, ToolSpec};
use crate::api::{INVALID_INPUT, background, is_blank};
use crate::content::Content;
use crate::state::{Event, Fact, Ledger, OpenCall, State};

const DEFAULT_MAX_RESULT_BYTES: usize = 256 * 1024;
const UNKNOWN_OUTCOME: &str =
    "The call was interrupted, and its outcome is unknown: it may or may not have had its effect.";
const OVERDUE: &str = "The call timed out while it waited for its result; its outcome is unknown.";
const RETRACTED: &str = "The call was started, but its result was withdrawn and cannot be shown.";

pub(super) enum Permit<'a> {
    Granted(&'a Arc<ToolSpec>),
    /// Its tool has run and has left it open, or it is a call of the wait tool.
    Awaited,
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
    if call.awaited().is_some() || state.is_wait(call) {
        return Permit::Awaited;
    }
    let (name, input) = (&call.tool_use.name, call.input());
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

/// Gives a call the result that its tool has made, now or later.
pub(super) fn deliver(
    ledger: &mut Ledger,
    plan: &Plan,
    catalog: &Catalog,
    id: &str,
    result: Result<Content, String>,
) {
    let call = ledger.state().calls.get(id);
    let Some(tool) = call.and_then(|call| catalog.callable(&call.tool_use.name)) else {
        return answer(ledger, plan, id, result);
    };
    taint::note_tool(ledger, tool);
    let CallPolicy { enters, unlocks, max_result_bytes, .. } = &tool.policy;
    if result.is_ok() && (enters.is_some() || !unlocks.is_empty()) {
        ledger.edit_controls(|controls| {
            enters.iter().for_each(|mode| controls.enter(plan, mode));
            unlocks.iter().for_each(|key| controls.set_offered(plan, key, true));
        });
    }
    finish(ledger, id, result, max_result_bytes.or(plan.declaration.max_result_bytes));
}

/// Takes a result from outside. After a crash, a tool may have started its job without its `Later`
/// being stored, so any call that has started will do.
pub(super) fn supply(
    ledger: &mut Ledger,
    plan: &Plan,
    catalog: &Catalog,
    id: String,
    result: Result<Content, String>,
) {
    match ledger.state().calls.get(&id).is_some_and(OpenCall::is_under_way) {
        true => deliver(ledger, plan, catalog, &id, result),
        false => ledger.emit(Event::SupplyIgnored { id }),
    }
}

/// Answers a call with an error that says `why`, and that it may have run before if it has `tried`.
pub(super) fn deny(ledger: &mut Ledger, plan: &Plan, id: &str, why: &str, tried: bool) {
    let caveat =
        if tried { "\nIt had been started before, and may have had its effect." } else { "" };
    answer(ledger, plan, id, Err(format!("{why}{caveat}")));
}

/// Gives up the calls whose results were due by `now`.
pub(super) fn expire(ledger: &mut Ledger, plan: &Plan, now: u64) {
    let state = ledger.state();
    let overdue = state.calls.open().filter(|call| call.deadline().is_some_and(|it| it <= now));
    let results = overdue.map(|call| {
        let limit = background::limit(&call.tool_use).filter(|_| state.is_wait(call));
        let waited =
            |it: Duration| format!("No news. The wait ended after {} seconds.", it.as_secs_f64());
        (call.id().to_owned(), limit.map(waited).map(Content::from).ok_or_else(|| OVERDUE.into()))
    });
    answer_all(ledger, plan, results.collect());
}

fn answer_all(ledger: &mut Ledger, plan: &Plan, results: Vec<(String, Result<Content, String>)>) {
    results.into_iter().for_each(|(id, result)| answer(ledger, plan, &id, result));
}

/// Gives a call its result. `Err` is the text of an error.
pub(super) fn answer(ledger: &mut Ledger, plan: &Plan, id: &str, result: Result<Content, String>) {
    finish(ledger, id, result, plan.declaration.max_result_bytes);
}

fn finish(ledger: &mut Ledger, id: &str, result: Result<Content, String>, limit: Option<usize>) {
    let Some(call) = ledger.state().calls.get(id) else { return };
    let is_error = result.is_err();
    let mut output = result.unwrap_or_else(|why| match is_blank(&why) {
        true => "The call failed.".into(),
        false => why.into(),
    });
    if let Some(input) = call.terms.input.as_ref().filter(|_| call.is_under_way()) {
        let note = format!("[The arguments were changed before the call ran. It ran with {input}]");
        output = Content::from(note).with(output);
    }
    output.fit_as_result(limit.unwrap_or(DEFAULT_MAX_RESULT_BYTES));
    let result = call.tool_use.result(&output.blocks(), is_error);
    ledger.commit_with(Fact::Finished { id: id.to_owned(), result }, Some((output, is_error)));
}

/// Gives an error to every call that has no result, but for those in the background that have
/// returned `Later`. None of them may be running.
pub(super) fn abandon(ledger: &mut Ledger, plan: &Plan, because: &str) {
    let state = ledger.state();
    let results = state.calls.unfinished().map(|call| abandoned(state, call, because));
    answer_all(ledger, plan, results.collect());
    abandon_reply(ledger, plan, because);
}

/// Likewise, but leaves all calls in the background alone.
pub(super) fn abandon_reply(ledger: &mut Ledger, plan: &Plan, because: &str) {
    let state = ledger.state();
    let results = state.calls.unanswered().map(|call| abandoned(state, call, because));
    answer_all(ledger, plan, results.collect());
}

fn abandoned(state: &State, call: &OpenCall, because: &str) -> (String, Result<Content, String>) {
    let result = match (state.is_wait(call), call.has_started()) {
        (true, _) => Ok(format!("The wait ended, because {because}.").into()),
        (false, true) => Err(UNKNOWN_OUTCOME.into()),
        (false, false) => Err(format!("The call was not started, because {because}.")),
    };
    (call.id().to_owned(), result)
}

/// Leaves no result in a tool's own words, and no call without one.
pub(super) fn retract_results(ledger: &mut Ledger, plan: &Plan) {
    let ran =
        ledger.state().calls.each().filter(|call| call.has_started() && call.result().is_some());
    let results = ran.map(|call| (call.id().to_owned(), Err(RETRACTED.into())));
    answer_all(ledger, plan, results.collect());
    abandon(ledger, plan, "it was retracted");
}
