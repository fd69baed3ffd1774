//! Whether a run can start, and what starting it records.

use super::catalog::Catalog;
use super::protocol::Goal;
use super::{calls, deploy, gate};
use crate::agent::plan::Plan;
use crate::agent::schema;
use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::state::{Fact, Ledger, Phase, SentBack, Thread, TurnOptions};

/// Checks first, so that a run that cannot start appends nothing. Its input is then handed back,
/// behind any that was steered in before it and is `unsendable`.
pub(super) fn take_up(
    ledger: &mut Ledger,
    plan: &Plan,
    catalog: &Catalog,
    goal: Goal,
    options: TurnOptions,
    unsendable: &mut Option<Error>,
) -> Result<(), Error> {
    match goal {
        Goal::Compact(_) => plan.check().map(|()| deploy::record_build(ledger, plan, catalog)),
        Goal::Proceed => proceed(ledger, plan, catalog, options),
        Goal::Ask(input) => {
            let begun = match unsendable.take() {
                Some(error) => Err(error),
                None => ask(ledger, plan, catalog, &input, options),
            };
            begun.map_err(|error| error.with_input(input))
        }
    }
}

pub(crate) fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the turn was cancelled")
}

fn ask(
    ledger: &mut Ledger,
    plan: &Plan,
    catalog: &Catalog,
    input: &Content,
    options: TurnOptions,
) -> Result<(), Error> {
    check(plan, catalog, &options)?;
    let blocks = input.blocks();
    if blocks.is_empty() {
        return Err(Error::new(ErrorKind::InvalidInput, "the input is blank"));
    }
    deploy::check_fit(plan, ledger.state(), catalog)?;
    gate::check_none_waits(plan, ledger.state(), catalog)?;

    calls::abandon(ledger, plan, "new input came first");
    ledger.end_submission();
    if ledger.state().undelivered.is_some() {
        ledger.commit(Fact::Undelivered(None));
    }
    ledger.edit_loop_state(|it| (it.budget_used, it.sent_back) = (None, SentBack::default()));
    if ledger.state().phase.is_under_way() {
        // A cancellation that is on its way to that turn must not hit this one.
        ledger.commit(Fact::Phase(Phase::Unknown));
    }
    // The input comes last, so that no crash leaves it without its options.
    set_running(ledger, options);
    ledger.commit(Fact::Input(blocks));
    deploy::record_build(ledger, plan, catalog);
    Ok(())
}

fn proceed(
    ledger: &mut Ledger,
    plan: &Plan,
    catalog: &Catalog,
    given: TurnOptions,
) -> Result<(), Error> {
    let options =
        if given == TurnOptions::default() { ledger.state().options.clone() } else { given };
    check(plan, catalog, &options)?;
    if ledger.state().phase == Phase::CancelledWhileWaiting {
        ledger.commit(Fact::Phase(Phase::Cancelled));
        return Err(cancelled());
    }
    deploy::check_fit(plan, ledger.state(), catalog)?;
    deploy::record_build(ledger, plan, catalog);
    if ledger.state().is_idle() && ledger.state().undelivered.is_none() {
        return Err(Error::new(ErrorKind::Idle, "the last turn is over and no input waits"));
    }
    set_running(ledger, options);
    Ok(())
}

fn check(plan: &Plan, catalog: &Catalog, options: &TurnOptions) -> Result<(), Error> {
    plan.check()?;
    let Some(format) = &options.format else { return Ok(()) };
    let strict: Vec<_> = catalog.strict_schemas().collect();
    schema::within_limits(plan.declaration.strict_limits(), &strict, Some(&format.fitted))
        .map_err(|why| Error::new(ErrorKind::InvalidInput, why))
}

fn set_running(ledger: &mut Ledger, options: TurnOptions) {
    if ledger.state().options != options {
        ledger.commit(Fact::Options(options));
    }
    if let Thread::Held(_) | Thread::Replayed(_) = ledger.state().thread {
        // The run takes the thread along. After a crash, nobody knows whether it was continued.
        ledger.commit(Fact::Thread(Thread::None));
    }
    ledger.commit(Fact::Phase(Phase::Running));
}
