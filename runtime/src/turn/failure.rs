//! What follows from a request that has been given up on.

use super::attempt::Carryover;
use super::trigger;
use crate::agent::declaration::OnMismatch;
use crate::agent::plan::Plan;
use crate::error::{Error, ErrorKind};
use crate::state::{Event, Fact, Ledger, TurnedDown};
use crate::usage::Usage;
use crate::wire::RequestSpec;

const WITHOUT_FILE: &str = "`ask` without that file, after `retract()` if a tool returned it, or \
    after `compact()` if it is in the history";
pub(super) const OUT_OF_SERVER_CALL: &str =
    "`proceed()` to try again, or `retract()` to give up the server's unfinished call";

/// Changes the session so that a new request can succeed, or returns the error that ends the turn.
pub(super) fn recover(
    ledger: &mut Ledger,
    plan: &Plan,
    carryover: &mut Carryover,
    sent: &RequestSpec,
    error: Error,
) -> Result<(), Error> {
    let message = error.message().to_lowercase();
    let mentions = |word| message.split(|c: char| !c.is_alphabetic()).any(|w| w == word);
    match error.kind() {
        ErrorKind::Refusal | ErrorKind::Blocked => {
            Err(turn_down(ledger, sent, TurnedDown::Refused, error))
        }
        // The message quotes a refusal, whose words say nothing about the request.
        _ if sent.is_fallback => Err(error),
        ErrorKind::PrefixMismatch if drop_stale_thinking(ledger, plan, sent) => Ok(()),
        ErrorKind::Rejected | ErrorKind::NotFound
            if ledger.state().loop_state.container.is_some() && mentions("container") =>
        {
            // Containers expire. Without an id, the API starts a new one.
            ledger.edit_loop_state(|it| it.container = None);
            Ok(())
        }
        ErrorKind::TooLarge
            if was_unforeseeable(sent, &error) && make_room(ledger, plan, carryover) =>
        {
            Ok(())
        }
        ErrorKind::PrefixMismatch | ErrorKind::Rejected | ErrorKind::TooLarge => {
            Err(turn_down(ledger, sent, TurnedDown::Rejected, error))
        }
        // Anything else that is not found is the model, which is no fault of the input.
        ErrorKind::NotFound if error.code() == Some("file_expired") || mentions("file") => Err(
            turn_down(ledger, sent, TurnedDown::Rejected, error.with_way_on(Some(WITHOUT_FILE))),
        ),
        _ => Err(error),
    }
}

/// Hands back the input, which would only be turned down again.
fn turn_down(ledger: &mut Ledger, sent: &RequestSpec, how: TurnedDown, mut error: Error) -> Error {
    ledger.set_turned_down(Some(how));
    error.0.input = ledger.drop_input(sent.inputs());
    match ledger.state().history.position().is_settled() {
        true => error,
        false => error.with_way_on(Some(OUT_OF_SERVER_CALL)),
    }
}

/// A gateway may take fewer bytes than its platform does, and a compatible server fewer tokens than
/// the declaration says.
fn was_unforeseeable(sent: &RequestSpec, error: &Error) -> bool {
    sent.model.is_compatible()
        || error.status() == Some(413)
        || error.code() == Some("request_too_large")
}

/// Asks for a summary. False unless the agent compacts, the history is most of the request, and this
/// has not just been tried.
fn make_room(ledger: &mut Ledger, plan: &Plan, carryover: &mut Carryover) -> bool {
    let state = ledger.state();
    let waiting = trigger::bytes_from(state, state.history.len());
    let may_help = plan.declaration.compact.is_some()
        && !carryover.made_room
        && state.history.len() > 1
        && state.history.position().is_settled()
        && trigger::bytes_from(state, 0) > 2 * waiting;
    if may_help {
        carryover.made_room = true;
        ledger.set_turned_down(Some(TurnedDown::Rejected));
        ledger.edit_loop_state(|it| it.compact = true);
    }
    may_help
}

/// False if that is not wanted, or has been tried.
fn drop_stale_thinking(ledger: &mut Ledger, plan: &Plan, sent: &RequestSpec) -> bool {
    if plan.declaration.on_mismatch == OnMismatch::Error {
        return false;
    }
    if plan.binds_thinking(&sent.model) && !sent.drop_block {
        ledger.edit_loop_state(|it| it.drop_block = true);
        return true;
    }
    // The index in the error cannot be trusted to locate a block, so all thinking goes.
    let history = &ledger.state().history;
    let paths = history.thinking_paths();
    if paths.is_empty() {
        return false;
    }
    let epoch = history.stripping(0..history.len());
    trigger::carry_budget(ledger, plan);
    ledger.commit(Fact::Epoch(epoch));
    let mut usage = Usage::default();
    usage.counts.thinking_dropped = paths.len() as u64;
    ledger.bill(usage, None);
    for path in paths {
        ledger.emit(Event::ThinkingDropped { path, reason: "prefix_binding_mismatch".into() });
    }
    true
}
