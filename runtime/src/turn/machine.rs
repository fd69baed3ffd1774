//! A session without its I/O: one way in, and one ordered way out.

use std::sync::Arc;

use super::calls::{self, Permit};
use super::catalog::Catalog;
use super::change::Change;
use super::compactor::Compactor;
use super::course::Writes;
use super::letters::Letters;
use super::protocol::{Attendance, Goal, Input, Lane, Output};
use super::run::{Parts, Run};
use super::{deploy, gate, prefix, request, taint, trigger};
use crate::agent::plan::Plan;
use crate::agent::tool::ToolSpec;
use crate::api::Block;
use crate::error::Error;
use crate::state::{
    Controls, CostMeter, Event, Fact, Ledger, Need, PendingCall, State, Thread, TurnOptions,
};
use crate::transcript::Tail;
use crate::wire::{self, Purpose, Request, Retries};

/// The driver calls [`begin`](Self::begin). It then carries out what [`poll`](Self::poll) returns,
/// and gives [`handle`](Self::handle) whatever happens, until it gets [`Output::Done`]. To
/// give up before that, it calls [`end`](Self::end).
///
/// Between runs, inputs are taken as well, and the only output is [`Output::Store`].
#[derive(Debug)]
pub(crate) struct Machine {
    parts: Parts,
    retries: Retries,
    run: Option<Run>,
    letters: Letters,
}

impl Machine {
    /// A new session in memory.
    pub fn new(plan: Arc<Plan>, retries: Retries) -> Self {
        let mut machine = Self::with(plan, retries, State::default(), None);
        machine.take_over();
        machine
    }

    /// The same build on another state, in memory. Its spending also counts against `parent`.
    pub fn branch(&self, state: State, parent: Option<Arc<CostMeter>>) -> Self {
        Self::with(Arc::clone(&self.parts.plan), self.retries, state, parent)
    }

    fn with(
        plan: Arc<Plan>,
        retries: Retries,
        state: State,
        parent: Option<Arc<CostMeter>>,
    ) -> Self {
        let catalog = Catalog::new(Arc::clone(&plan), &state);
        let (ledger, compactor) = (Ledger::new(state, parent), Compactor::default());
        Self {
            parts: Parts { plan, ledger, catalog, compactor, unsendable: None },
            retries,
            run: None,
            letters: Letters::default(),
        }
    }

    /// From here on it asks for its facts to be stored, in a journal that has all earlier ones.
    pub fn make_durable(&mut self) {
        self.parts.ledger.make_durable();
    }

    /// Its journal is new, and so holds nothing that a checkpoint would save reading.
    pub fn note_snapshot(&mut self) {
        self.parts.ledger.commit(Fact::Checkpoint(Vec::new()));
    }

    /// Has the running build take the session over now, as the next run would.
    pub fn take_over(&mut self) {
        let Parts { plan, ledger, catalog, .. } = &mut self.parts;
        deploy::record_build(ledger, plan, catalog);
    }

    pub fn begin(&mut self, goal: Goal, options: TurnOptions, attendance: Attendance) {
        self.end();
        self.run = Some(Run::begin(&mut self.parts, goal, options, attendance, self.retries));
    }

    pub fn handle(&mut self, input: Input) {
        let Parts { plan, ledger, catalog, compactor, unsendable } = &mut self.parts;
        match (input, &mut self.run) {
            (Input::Change(Change::Cancel), run) => {
                if !run.as_mut().is_some_and(|run| run.course.cancel()) {
                    Change::Cancel.commit(ledger, plan, catalog);
                }
            }
            (Input::Change(Change::Interrupt(input)), run) => {
                let ends_turn = input.is_blank();
                match run.as_mut().is_some_and(|run| run.interrupt(ends_turn)) {
                    false if ends_turn => self.handle(Input::Change(Change::Cancel)),
                    is_running => {
                        if !is_running {
                            ledger.end_submission();
                        }
                        Change::Steer(input).commit(ledger, plan, catalog)
                    }
                }
            }
            (Input::Change(Change::Supply { id, result, at }), Some(run)) => {
                calls::expire(ledger, plan, at);
                run.round.supplied(ledger, plan, catalog, id, result);
            }
            (Input::Change(change), _) => change.commit(ledger, plan, catalog),
            (Input::Letter(letter, change), run) => {
                self.letters.receive(&mut self.parts, run.as_mut(), letter, change)
            }
            (Input::Unreported(calls), _) => {
                calls.iter().for_each(|call| gate::report(ledger, call))
            }
            (Input::Unsendable(mut error), _) => {
                *unsendable = Some(match unsendable.take() {
                    Some(first) => first.with_input(error.0.input.take().unwrap_or_default()),
                    None => error,
                });
            }
            (Input::Blocked(reason), _) => ledger.emit(Event::InputBlocked { reason }),
            (Input::Stray(id), _) => ledger.emit(Event::SupplyIgnored { id }),
            (Input::Spent(usage), _) => ledger.record_usage(usage, None),
            (Input::Tainted, _) => taint::mark(ledger),
            (Input::Clock(now), _) => calls::expire(ledger, plan, now),
            (Input::Texts(texts), _) => catalog.read(texts),
            (Input::Stored(result), run) => {
                if result.is_ok() {
                    ledger.confirm();
                }
                if let Some(run) = run {
                    run.course.stored(result, run.is_busy());
                }
            }
            (Input::Listed(slot, listing), _) => catalog.listed(ledger, slot, listing),
            (Input::Response(Lane::Background, got), _) => {
                compactor.answered_in_background(ledger, plan, got)
            }
            (_, None) => {}
            (Input::Response(Lane::Foreground, got), Some(run)) => {
                run.responded(&mut self.parts, got)
            }
            (Input::Delta(delta), Some(run)) => {
                if let Some(attempt) = &mut run.attempt {
                    attempt.show(ledger, delta);
                }
            }
            (Input::Queued(item), Some(run)) => run.queued(ledger, item),
            (Input::Timer, Some(run)) => run.attempt.iter_mut().for_each(|it| it.wake()),
            (Input::WriteAgain, Some(run)) => run.course.write_again(),
            (Input::Screening(is_screening), Some(run)) => run.is_screening = is_screening,
            (Input::Checked(id, check), Some(run)) => {
                run.round.vetting.checked(ledger, plan, id, check)
            }
            (Input::Ruled(rulings), Some(run)) => {
                run.round.vetting.ruled(ledger, plan, catalog, rulings)
            }
            (Input::Reviewed(review), Some(run)) => run.reviewed(&mut self.parts, review),
            (Input::Validated(check), Some(run)) => run.validated(ledger, check),
            (Input::Reported(id, event), Some(run)) => {
                // While the store is down no event is shown, and lines of progress would pile up.
                let is_stale = matches!(
                    (run.course.writes(), &*event),
                    (Writes::Postponed, Event::ToolProgress { .. })
                );
                if run.round.runs(&id) && !is_stale {
                    ledger.emit(*event);
                }
            }
            (Input::CallEnded(id, result), Some(run)) => {
                run.round.ended(ledger, plan, catalog, &id, result);
                // The call may have changed what its source has.
                catalog.expire();
                self.letters.try_again(&mut self.parts, Some(run));
            }
        }
    }

    /// `None` means that nothing happens until the next input.
    ///
    /// Facts come first, then events, and an effect only when neither is left. So nothing is shown
    /// or done before it is durable, and a withdrawal that arrives during a write still stops a call.
    pub fn poll(&mut self) -> Option<Output> {
        let Some(run) = &mut self.run else {
            return self.parts.ledger.take_facts().map(Output::Store);
        };
        let step = run.decide(&mut self.parts);
        let ledger = &mut self.parts.ledger;
        match run.course.writes() {
            Writes::GivenUp(_) => ledger.withhold_news(),
            // Until the store is back, nothing may begin.
            Writes::Postponed if run.is_busy() && !ledger.has_new_facts() => {
                return step.only_stops().then(|| run.start(&mut self.parts, step)).flatten();
            }
            Writes::Working | Writes::Postponed => {
                if let Some(facts) = ledger.take_facts() {
                    return Some(Output::Store(facts));
                }
            }
        }
        let output =
            ledger.take_event().map(Output::Event).or_else(|| run.start(&mut self.parts, step));
        if let Some(Output::Done(_)) = output {
            self.end();
        }
        output
    }

    /// Ends the run. Its request and each of its calls must have been answered.
    pub fn end(&mut self) {
        if let Some(run) = self.run.take() {
            run.end(&mut self.parts);
            self.parts.ledger.end_run();
            self.letters.try_again(&mut self.parts, None);
        }
    }

    /// The error for steered input that cannot be sent, unless a turn has reported it.
    pub fn take_unsendable(&mut self) -> Option<Error> {
        self.parts.unsendable.take()
    }
}

/// Questions, which change nothing.
impl Machine {
    pub fn plan(&self) -> &Plan {
        &self.parts.plan
    }

    pub fn state(&self) -> &State {
        self.parts.ledger.state()
    }

    pub fn meter(&self) -> &Arc<CostMeter> {
        self.parts.ledger.meter()
    }

    pub fn offered(&self, controls: &Controls) -> Vec<&str> {
        self.parts.catalog.offered(self.state(), controls)
    }

    /// The calls that wait for something from outside, each with its tool if that has yet to run.
    pub fn pending(&self) -> impl Iterator<Item = (PendingCall, Option<&ToolSpec>)> {
        gate::pending(self.plan(), self.state(), &self.parts.catalog)
    }

    /// What the call `id` can be given. It can be approved again until it starts.
    pub fn need(&self, id: &str) -> Option<Need> {
        gate::need(self.plan(), self.state(), &self.parts.catalog, self.state().calls.get(id)?)
    }

    /// The tool of the open call `id`.
    pub fn tool_of(&self, id: &str) -> Option<&Arc<ToolSpec>> {
        self.parts.catalog.callable(&self.state().calls.get(id)?.tool_use.name)
    }

    /// About how large the next request is, without new input.
    pub fn context_tokens(&self) -> u64 {
        trigger::estimate(self.state())
    }

    /// Whether a call is open whose tool may be in a slot that has never been listed.
    pub fn has_unlisted_calls(&self) -> bool {
        let (state, catalog) = (self.state(), &self.parts.catalog);
        let permit = |call| calls::permit(state, catalog, call, false);
        state.calls.open().map(permit).any(|it| matches!(it, Permit::Unlisted(_)))
    }

    /// Why no turn can start under the running build.
    pub fn check_fit(&self) -> Result<(), Error> {
        deploy::check_fit(self.plan(), self.state(), &self.parts.catalog)
    }

    /// How many cached tokens a request with new input would not find.
    pub fn cache_lost(&self) -> u64 {
        let (before, mut next) = (self.state(), self.branch(self.state().clone(), None));
        next.take_over();
        let Parts { plan, ledger, .. } = &mut next.parts;
        ledger.commit(Fact::Input(vec![Block::from_text("?")]));
        request::switch_model(ledger);
        let spec = request::with_tail(plan, ledger.state(), Purpose::Turn, Tail::default());
        let is_lost = match before.size.cache_key {
            Some(key) => key != 0 && key != spec.cache_key(),
            None => before.build.as_ref().is_some_and(|build| build.model != spec.model.id()),
        };
        match before.size.context {
            _ if !is_lost => 0,
            // No reply has measured it since a rewind.
            0 if before.size.cache_key.is_some() => before.history.all_tokens(),
            measured => measured,
        }
    }

    /// Whether requests are made in fast mode.
    pub fn is_fast(&self) -> bool {
        request::is_fast(self.plan(), &self.state().model(self.plan()))
    }

    /// The request that the session would send now, for counting its tokens. It is made on a copy,
    /// since open calls have to be answered for it.
    pub fn next_request(&self) -> Result<Request, Error> {
        let Parts { plan, catalog, .. } = &self.parts;
        plan.check()?;
        self.check_fit()?;
        let mut copy = Ledger::new(self.state().clone(), None);
        prefix::prepare(&mut copy, plan, catalog);
        calls::abandon(&mut copy, plan, "it is pending");
        let spec = request::next(plan, copy.state(), catalog, Purpose::Count, true);
        Ok(wire::encode(plan, copy.state(), &spec, Thread::None))
    }
}
