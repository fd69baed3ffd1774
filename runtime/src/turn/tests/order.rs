//! The one way out: facts, then events, then an effect.

use super::rig::{Rig, aborted, agent, calls, says};
use crate::turn::{CallResult, Change, Goal, Input, Status};

#[test]
fn nothing_is_shown_or_done_before_it_is_stored() {
    let mut rig = Rig::new(agent());
    assert_eq!(rig.begin(Goal::Ask("Go.".into())).outputs(), ["store Phase Input", "send"]);
    assert_eq!(
        rig.respond(calls(&["plain1"])).outputs(),
        ["store Spent Sealed Started", "run plain1", "show ToolStarted"]
    );
    assert_eq!(rig.returns("plain1").outputs(), ["store Finished", "show ToolFinished", "send"]);
    assert_eq!(rig.respond(says("Done.")).outputs(), ["store Spent Sealed Phase", "reply Done."]);
}

#[test]
fn nothing_passes_a_write_that_is_not_confirmed() {
    let mut rig = Rig::new(agent());
    rig.ask("Go.").respond(calls(&["plain1"])).step();
    assert_eq!([rig.step().unwrap(), rig.step().unwrap()], ["store", "store"]);
    assert_eq!(rig.give(Input::Stored(Ok(()))).effects(), ["run plain1"]);
}

#[test]
fn a_withdrawal_during_the_write_of_a_start_still_stops_the_call() {
    let mut rig = Rig::new(agent());
    assert!(rig.ask("Go.").respond(calls(&["plain1"])).step().unwrap().ends_with("Started"));
    rig.change(Change::Tool("plain", false)).give(Input::Stored(Ok(())));
    assert_eq!(rig.effects(), ["send"]);
    assert!(rig.results()[0].starts_with("The tool `plain` is not available."));
}

#[test]
fn a_cancellation_during_that_write_says_that_the_call_never_began() {
    let mut rig = Rig::new(agent());
    rig.ask("Go.").respond(calls(&["plain1"])).step();
    rig.change(Change::Cancel).give(Input::Stored(Ok(())));
    assert_eq!(rig.effects(), ["abort", "fail Cancelled"]);
    let mut rig = rig.after_a_crash();
    assert_eq!(crate::Status::of(rig.machine.state(), &[]), Status::Stopped);
    assert_eq!(
        rig.ask("Again.").results(),
        ["The call was not started, because the turn was cancelled."]
    );
}

#[test]
fn a_cancelled_turn_ends_only_once_its_request_or_its_calls_have() {
    let mut rig = Rig::new(agent());
    assert_eq!(rig.ask("Go.").change(Change::Cancel).effects(), ["abort"]);
    assert_eq!(rig.fail(aborted()).outputs(), ["store Phase", "fail Cancelled"]);

    rig.ask("Again.").respond(calls(&["plain1", "plain2"])).effects();
    assert_eq!(rig.change(Change::Cancel).returns("plain1").effects(), ["abort"]);
    rig.give(Input::CallEnded("plain2".into(), CallResult::Interrupted));
    assert_eq!(rig.effects(), ["fail Cancelled"]);
    let [kept, unknown] = rig.ask("Well?").results()[..] else { panic!("two results") };
    assert!(kept == "plain1" && unknown.contains("outcome is unknown"));
}

#[test]
fn input_is_stored_when_it_is_steered_in_whatever_the_turn_waits_for() {
    let (mut rig, steer) = (Rig::new(agent()), || Change::Steer("Also this.".into()));
    assert_eq!(rig.change(steer()).outputs(), ["store InRun Input"]);
    assert_eq!(rig.ask("Go.").change(steer()).outputs(), ["store Input"]);
    rig.respond(calls(&["plain1"])).effects();
    assert_eq!(rig.change(steer()).outputs(), ["store Input"]);
}
