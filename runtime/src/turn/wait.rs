//! Answering the API's wait tool, with which the model waits for its calls in the background.

use std::time::Duration;

use super::calls;
use crate::agent::plan::Plan;
use crate::api::background;
use crate::state::{Fact, Ledger, State};

pub(super) enum Wait {
    Answered,
    /// The call with this id is to be held, for at most this long.
    Begins(String, Option<Duration>),
}

/// Moves on the first such call, once no other call of its reply is open. `None` if there is nothing
/// to do.
pub(super) fn step(ledger: &mut Ledger, plan: &Plan) -> Option<Wait> {
    let state = ledger.state();
    let call = state.calls.unanswered().next().cloned();
    let call = call.filter(|_| state.calls.unanswered().all(|call| state.is_wait(call)))?;
    let (id, news) = (call.id(), news(state));
    if !call.has_started() {
        ledger.commit(Fact::Started(id.to_owned()));
        ledger.launched(id);
    }
    match news {
        Some(news) => calls::answer(ledger, plan, id, Ok(news.into())),
        None if call.awaited().is_some() => return None,
        None => return Some(Wait::Begins(id.to_owned(), background::limit(&call.tool_use))),
    }
    Some(Wait::Answered)
}

/// Whether the model waits, and nothing has happened that it waits for.
pub(super) fn is_held(state: &State) -> bool {
    state.calls.unanswered().any(|call| state.is_wait(call)) && news(state).is_none()
}

/// Why a wait is over.
fn news(state: &State) -> Option<&'static str> {
    let calls = &state.calls;
    let reasons = [
        (calls.late().next().is_some(), "A result arrived."),
        (calls.detached().is_empty(), "No call is running."),
        (state.has_news(), "A message from the user arrived."),
        // The results of the other calls must not be kept from the model.
        (calls.all().len() > 1, "No news. The wait ended after 0 seconds."),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}
