//! Changes from a `Remote`. Each takes effect once, because it is recorded together with its effects.
//!
//! One that cannot have them yet stays unrecorded. After a crash it is still in the store's inbox,
//! and comes again.

use super::catalog::Catalog;
use super::change::Change;
use super::gate;
use super::run::{Parts, Run};
use crate::agent::plan::Plan;
use crate::state::{Need, OpenCall, Phase, State};

#[derive(Debug, Default)]
pub(super) struct Letters {
    /// A cancellation that the run is carrying out, or a result whose tool has yet to return.
    postponed: Vec<(u64, Change)>,
}

impl Letters {
    /// `Err` is why the change cannot be made.
    pub fn receive(
        &mut self,
        Parts { plan, ledger, catalog, .. }: &mut Parts,
        mut run: Option<&mut Run>,
        letter: u64,
        change: Result<Change, String>,
    ) {
        let state = ledger.state();
        if state.counts.letters.contains(&letter) {
            return;
        }
        let is_running =
            |id: &str| run.as_ref().is_some_and(|run| run.round.is_starting_or_runs(id));
        let change = change
            .and_then(|it| objection(plan, state, catalog, &it, is_running).map_or(Ok(it), Err));
        let has_to_wait = match (&change, &mut run) {
            (Ok(Change::CancelStart(_)), Some(run)) => run.course.cancel(),
            (Ok(Change::Supply { id, .. }), Some(run)) => run.round.is_starting_or_runs(id),
            (Ok(Change::Approve { id, .. }), Some(run)) => {
                run.round.vetting.rule_again(id);
                false
            }
            _ => false,
        };
        match change {
            Ok(change) if has_to_wait => self.postponed.push((letter, change)),
            change => {
                ledger.open_letter();
                let made = change.map(|change| change.commit(ledger, plan, catalog));
                ledger.receipt(letter, made.err());
            }
        }
    }

    /// A call or the run has ended.
    pub fn try_again(&mut self, parts: &mut Parts, mut run: Option<&mut Run>) {
        for (letter, change) in std::mem::take(&mut self.postponed) {
            self.receive(parts, run.as_deref_mut(), letter, Ok(change));
        }
    }
}

/// What has happened to the session since the sender looked at it.
fn objection(
    plan: &Plan,
    state: &State,
    catalog: &Catalog,
    change: &Change,
    is_running: impl Fn(&str) -> bool,
) -> Option<String> {
    let need = |id: &str| {
        gate::need(plan, state, catalog, state.calls.get(id)?).filter(|_| !is_running(id))
    };
    let (id, what) = match change {
        Change::CancelStart(starts) => {
            let is_over = matches!(state.phase, Phase::Finished | Phase::Failed(_));
            return (is_over || *starts != state.counts.starts)
                .then(|| "the turn that was to be cancelled is over".into());
        }
        Change::Approve { id, .. } if need(id) != Some(Need::Approval) => (id, "approval"),
        Change::Deny { id, .. } if need(id).is_none() => (id, "approval or its result"),
        Change::Supply { id, at, .. } if !takes_result(state, id, *at) => (id, "its result"),
        _ => return None,
    };
    Some(format!("the call {id:?} does not wait for {what}"))
}

/// Whether the call `id` takes a result that was given `at` this time.
pub(crate) fn takes_result(state: &State, id: &str, at: u64) -> bool {
    let is_in_time = |call: &OpenCall| call.deadline().is_none_or(|deadline| at < deadline);
    state.calls.get(id).is_some_and(|it| it.is_under_way() && !state.is_wait(it) && is_in_time(it))
}
