//! The summaries that are under way, and how the next epoch starts with one.

use std::sync::Arc;

use super::catalog::Catalog;
use super::protocol::Goal;
use super::summary::{SummaryPlan, must_replace_all};
use super::{billing, trigger};
use crate::agent::declaration::Form;
use crate::agent::plan::Plan;
use crate::api::{Response, StopReason, Tokens, beta, is_blank};
use crate::error::{Error, ErrorKind};
use crate::model::Tariff;
use crate::state::{Deadline, Event, Fact, Ledger, State, Summary, WaitingSummary};
use crate::transcript::{Epoch, Next, Position};
use crate::usage::Usage;
use crate::wire::{Failure, RequestSpec};

#[derive(Debug, Default)]
pub(super) struct Compactor {
    /// Whether `compact()` waits for a summary. Unlike that of a handle, its wish ends with the call.
    demanded: bool,
    /// What that summary is to dwell on.
    focus: Option<String>,
    foreground: Option<SummaryPlan>,
    /// It outlives turns. If the process dies first, it is asked for again.
    background: Option<Box<Background>>,
}

#[derive(Debug)]
struct Background {
    plan: SummaryPlan,
    sent: RequestSpec,
    deadline: Deadline,
    /// The size of the context when it was asked for.
    context: u64,
    rewrites: u64,
}

/// What has to happen ahead of the next request.
pub(super) enum Compaction {
    Ask(Box<SummaryPlan>),
    /// The summary in the background is due, and has not arrived.
    Wait,
}

impl Compactor {
    /// A run begins, which has this goal.
    pub fn begin_run(&mut self, goal: &Goal) {
        (self.demanded, self.focus) = match goal {
            Goal::Compact(focus) => (true, focus.clone().filter(|focus| !is_blank(focus))),
            Goal::Ask(_) | Goal::Proceed => (false, None),
        };
    }

    /// Inside a round the wish of `compact()` is recorded, for the end of the round.
    pub fn defer_demand(&mut self, ledger: &mut Ledger) {
        if std::mem::take(&mut self.demanded) {
            ledger.edit_loop_state(|it| (it.compact, it.focus) = (true, self.focus.take()));
        }
    }

    /// Lets a summary that is due take effect, and says what else is. Only with `automatic` is one
    /// made that nobody has asked for.
    pub fn step(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        catalog: &Catalog,
        automatic: bool,
    ) -> Option<Compaction> {
        let state = ledger.state();
        if !state.history.position().is_settled() || !state.calls.is_answered() {
            return None;
        }
        let asked = state.loop_state.compact || self.demanded;
        let is_due = |deadline| asked || automatic && trigger::has_passed(deadline, plan, state);
        if let Some(background) = &self.background {
            let is_stale = automatic && background.rewrites != state.rewrites;
            return (is_stale || is_due(background.deadline)).then_some(Compaction::Wait);
        }
        if let Some(waiting) = state.summary.clone() {
            if !is_due(waiting.deadline) {
                return None;
            }
            self.land(ledger, plan, catalog, &waiting);
            return self.step(ledger, plan, catalog, automatic);
        }
        if !(asked || automatic && trigger::is_reached(plan, state)) {
            return None;
        }
        let summary = SummaryPlan::new(plan, state, catalog, !asked);
        if summary.is_none() {
            self.no_longer_asked(ledger);
        }
        summary.map(Box::new).map(Compaction::Ask)
    }

    /// Whether the summary in the background could take the session to its cap. It is then waited
    /// for, so that no request starts which its cost would have stopped.
    pub fn may_reach_cap(&self, ledger: &Ledger, plan: &Plan) -> bool {
        self.background.as_ref().is_some_and(|background| {
            let RequestSpec { model, fast, .. } = &background.sent;
            // At the dearest rate, and with room for an estimate that is too low.
            let most = Tokens {
                cache_write_1h: background.context.saturating_mul(2),
                output: plan.summary_tokens(model, ledger.state().controls.effort(plan)).into(),
                ..Tokens::default()
            };
            let dearest = Tariff { fast: *fast, us_only: true, is_batched: false };
            !ledger.meter().has_room_for(model.prices.and_then(|it| it.cost(&most, dearest)))
        })
    }

    pub fn begin_in_foreground(
        &mut self,
        plan: &Plan,
        state: &State,
        summary: SummaryPlan,
    ) -> RequestSpec {
        self.foreground = Some(summary);
        summary.request(plan, state, self.focus(state))
    }

    /// It gets one attempt only, so that no request starts long after its turn is gone.
    pub fn begin_in_background(
        &mut self,
        plan: &Plan,
        state: &State,
        summary: SummaryPlan,
        sent: RequestSpec,
    ) {
        let (deadline, context) = (trigger::deadline(plan, state), trigger::context(state));
        let rewrites = state.rewrites;
        self.background =
            Some(Box::new(Background { plan: summary, sent, deadline, context, rewrites }));
    }

    /// Takes the end of the request in the foreground. Returns the next one to try, or why no
    /// summary could be made.
    pub fn answered(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        sent: &RequestSpec,
        got: Result<&Response, Error>,
    ) -> Result<Option<RequestSpec>, Error> {
        let Some(asked) = self.foreground.take() else { return Ok(None) };
        let called_a_tool = got.as_ref().is_ok_and(|got| got.stop == StopReason::ToolUse);
        let error = match got.and_then(|got| asked.read(&ledger.state().history, sent, got)) {
            Ok(summary) => {
                replace_history(ledger, plan, &summary);
                self.no_longer_asked(ledger);
                compacted(ledger);
                return Ok(None);
            }
            Err(error) => error,
        };
        let again = asked.without_tools().filter(|_| called_a_tool);
        if let Some(humbler) = again.or_else(|| asked.after(plan, ledger.state(), &error)) {
            return Ok(Some(self.begin_in_foreground(plan, ledger.state(), humbler)));
        }
        failed(ledger, error.message());
        self.no_longer_asked(ledger);
        Err(match error.kind() {
            ErrorKind::Auth | ErrorKind::Billing => error.with_way_on(None),
            _ => error.with_kind(ErrorKind::Compaction),
        })
    }

    /// Bills the request in the background, and stores its summary until that is due.
    pub fn answered_in_background(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        got: Result<Box<Response>, Failure>,
    ) {
        let Some(background) = self.background.take() else { return };
        let Background { plan: asked, sent, deadline, rewrites, .. } = *background;
        if let Ok(response) | Err(Failure { partial: Some(response), .. }) = &got {
            billing::account(ledger, plan, &sent, response);
        }
        let got = got.map_err(|failure| failure.error);
        let summary = got.and_then(|got| asked.read(&ledger.state().history, &sent, &got));
        if let Err(error) = &summary {
            ledger.emit(Event::CompactionFailed { reason: error.message().to_owned() });
        }
        if rewrites == ledger.state().rewrites {
            let waiting = WaitingSummary { summary: summary.ok(), deadline };
            ledger.commit(Fact::Summarized(Some(Arc::new(waiting))));
        }
    }

    fn land(
        &mut self,
        ledger: &mut Ledger,
        plan: &Plan,
        catalog: &Catalog,
        waiting: &WaitingSummary,
    ) {
        let state = ledger.state();
        // Since it was written, the session may have moved to a model that cannot read it, or whose
        // thinking would not be valid behind it.
        let fits = |by: &String| {
            by == state.model(plan).id() && trigger::is_possible(plan, state, Form::Signed)
        };
        let is_readable = |it: &&Summary| it.signed_by.as_ref().is_none_or(fits);
        let Some(summary) = waiting.summary.as_ref().filter(is_readable) else {
            trigger::await_measurement(ledger);
            return ledger.commit(Fact::Summarized(None));
        };
        // It keeps the latest messages, which may be what the API has turned down.
        let suffices = !must_replace_all(plan, state, catalog) && self.focus(state).is_none();
        let turned_down = state.turned_down;
        replace_history(ledger, plan, summary);
        if suffices {
            self.no_longer_asked(ledger);
        }
        compacted(ledger);
        ledger.set_turned_down(turned_down.filter(|_| !suffices));
    }

    fn no_longer_asked(&mut self, ledger: &mut Ledger) {
        (self.demanded, self.focus) = (false, None);
        ledger.edit_loop_state(|it| (it.compact, it.focus) = (false, None));
    }

    fn focus<'a>(&'a self, state: &'a State) -> Option<&'a str> {
        self.focus.as_deref().or(state.loop_state.focus.as_deref())
    }
}

/// Starts the epoch that `summary` opens.
fn replace_history(ledger: &mut Ledger, plan: &Plan, summary: &Summary) {
    let (history, now) = (&ledger.state().history, ledger.state().history.position());
    let (from, rests, turns) = match summary.cut {
        Some(cut) => (cut.at, cut.starts_turn, cut.turns),
        None => (history.len(), now.next == Next::Rest, now.turns),
    };
    let (keep, next) = (from..history.len(), if rests { Next::Rest } else { Next::Interrupted });
    let head = Some((summary.head.clone(), Position { next, turns, open: Vec::new() }));
    let epoch = if summary.signed_by.is_some() {
        // The block may hold tool changes, so every beta stays.
        let mut epoch = history.keeping(0..history.len());
        epoch.betas.push(beta::SIGNED_COMPACTION.into());
        epoch
    } else {
        let epoch = history.stripping(keep.clone());
        trigger::carry_budget(ledger, plan);
        epoch
    };
    ledger.commit(Fact::Epoch(Epoch { head, keep, ..epoch }));
}

/// A summary has just opened an epoch.
pub(super) fn compacted(ledger: &mut Ledger) {
    ledger.set_turned_down(None);
    trigger::await_measurement(ledger);
    let mut usage = Usage::default();
    usage.counts.compactions = 1;
    ledger.bill(usage, None);
}

pub(super) fn failed(ledger: &mut Ledger, reason: &str) {
    trigger::await_measurement(ledger);
    ledger.emit(Event::CompactionFailed { reason: reason.to_owned() });
}
