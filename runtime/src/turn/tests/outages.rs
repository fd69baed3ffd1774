//! Writes that fail.

use super::rig::{Rig, aborted, agent, calls, says, status};
use crate::error::{Error, ErrorKind};
use crate::turn::{CallResult, Change, Goal, Input, Status};
use crate::wire::Delta;

fn store_down() -> Input {
    Input::Stored(Err(Error::new(ErrorKind::Store, "down")))
}

/// A machine with the call `plain1` running, that is writing input which was steered in.
fn steered() -> Rig {
    let mut rig = Rig::new(agent());
    rig.ask("Go.").respond(calls(&["plain1"])).effects();
    assert_eq!(rig.change(Change::Steer("Also this.".into())).step().unwrap(), "store Input");
    rig
}

#[test]
fn a_failed_write_shows_nothing_of_what_it_held_and_the_next_run_repeats_it_first() {
    let mut rig = Rig::new(agent());
    rig.ask("Go.").respond(calls(&["plain1"])).effects();
    assert_eq!(rig.returns("plain1").step().unwrap(), "store Finished");
    assert_eq!(rig.give(store_down()).step().unwrap(), "fail Store");
    assert_eq!(rig.begin(Goal::Proceed).outputs(), ["store Phase", "show ToolFinished", "send"]);
    assert_eq!(rig.results(), ["plain1"]);
}

#[test]
fn an_answer_that_a_failed_write_held_up_is_given_once_and_not_asked_for_again() {
    let mut rig = Rig::new(agent());
    rig.ask("Go.").give(Input::Delta(Delta::Text("Done.".into()))).outputs();
    rig.respond(says("Done.")).step();
    assert_eq!(rig.give(store_down()).effects(), ["fail Store"]);

    for mut rig in [rig.after_a_crash(), rig] {
        assert_eq!(crate::Status::of(rig.machine.state(), &[]), Status::Interrupted);
        assert_eq!(rig.begin(Goal::Proceed).effects(), ["reply Done."]);
        assert_eq!(rig.begin(Goal::Proceed).effects(), ["fail Idle"]);
    }
}

#[test]
fn a_running_call_is_left_to_finish_and_the_turn_goes_on_if_the_store_is_back_by_then() {
    let mut rig = steered();
    assert_eq!(rig.give(store_down()).step(), None);
    assert_eq!(rig.returns("plain1").outputs(), ["store Finished", "show ToolFinished", "send"]);

    let mut rig = steered();
    rig.give(store_down()).returns("plain1").step();
    assert_eq!(rig.give(store_down()).step().unwrap(), "fail Store");
    rig.begin(Goal::Proceed).effects();
    assert_eq!(rig.results(), ["plain1"]);
}

#[test]
fn a_lost_lease_stops_a_running_call_at_once() {
    let mut rig = steered();
    rig.give(Input::Stored(Err(Error::new(ErrorKind::LeaseLost, "lost"))));
    assert_eq!(rig.outputs(), ["abort"]);
    rig.give(Input::CallEnded("plain1".into(), CallResult::Interrupted));
    assert_eq!(rig.step().unwrap(), "fail LeaseLost");
}

#[test]
fn a_cancellation_is_stored_in_the_end_whether_it_comes_before_or_after_a_failed_write() {
    for cancels_first in [true, false] {
        let mut rig = Rig::new(agent());
        rig.ask("Go.").respond(calls(&["idempotent1"])).step();
        match cancels_first {
            true => rig.change(Change::Cancel).give(store_down()),
            false => rig.give(store_down()).change(Change::Cancel),
        };
        assert_eq!(rig.effects().last().unwrap(), "fail Store");
        let mut rig = rig.after_a_crash();
        assert_eq!(crate::Status::of(rig.machine.state(), &[]), Status::Stopped);
        assert_eq!(rig.begin(Goal::Proceed).effects(), ["send"]);
    }
}

#[test]
fn a_cancellation_does_not_wait_for_a_store_that_is_down() {
    let mut rig = Rig::new(agent());
    rig.ask("Go.").change(Change::Steer("Also this.".into())).step();
    assert_eq!(rig.give(store_down()).change(Change::Cancel).outputs(), ["abort"]);
    assert_eq!(rig.fail(aborted()).outputs(), ["store Phase", "fail Cancelled"]);
}

#[test]
fn only_a_reply_that_was_shown_is_taken_back() {
    for was_shown in [true, false] {
        let mut rig = Rig::new(agent());
        rig.ask("Go.").give(Input::Delta(Delta::Text("Half".into())));
        if was_shown {
            rig.outputs();
        }
        rig.fail(status(400, "")).step();
        let lines = rig.give(store_down()).outputs();
        assert_eq!(lines.contains(&"show Discard".to_owned()), was_shown, "{lines:?}");
    }
}
