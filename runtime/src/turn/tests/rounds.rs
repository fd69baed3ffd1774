//! Which calls of a reply start when.

use super::rig::{Rig, agent, calls};
use crate::agent::declaration::{Declaration, Kind, ToolDecl};
use crate::agent::tool::DynamicTool;
use crate::turn::{CallResult, Change, Goal, Input};

fn called(ids: &[&str]) -> Rig {
    let mut rig = Rig::new(agent());
    rig.ask("Go.").respond(calls(ids));
    rig
}

#[test]
fn a_serial_call_is_a_barrier_and_results_keep_the_order_of_the_calls() {
    let ids = ["plain1", "plain2", "serial3", "serial4", "plain5"];
    let mut rig = called(&ids);
    assert_eq!(rig.effects(), ["run plain1 plain2"]);
    assert_eq!(rig.returns("plain2").effects(), [""; 0]);
    assert_eq!(rig.returns("plain1").effects(), ["run serial3"]);
    assert_eq!(rig.returns("serial3").effects(), ["run serial4"]);
    assert_eq!(rig.returns("serial4").effects(), ["run plain5"]);
    assert_eq!(rig.returns("plain5").effects(), ["send"]);
    assert_eq!(rig.results(), ids);
}

#[test]
fn a_call_that_waits_for_a_person_holds_up_only_what_is_behind_a_barrier() {
    let mut rig = called(&["approve1", "plain2", "serial3", "plain4"]);
    assert_eq!(rig.effects(), ["run plain2"]);
    assert_eq!(rig.returns("plain2").effects(), ["check approve1", "fail ApprovalNeeded"]);
    assert_eq!(
        rig.change(Change::Approve { id: "approve1".into(), input: None }).effects(),
        [""; 0]
    );
    assert_eq!(rig.begin(Goal::Proceed).effects(), ["run approve1"]);
    assert_eq!(rig.returns("approve1").effects(), ["run serial3"]);
}

#[test]
fn unreadable_arguments_are_answered_without_asking_a_person() {
    let mut rig = called(&["approve1"]);
    rig.step();
    assert_eq!(rig.give(Input::Stored(Ok(()))).step().unwrap(), "show Spent");
    assert_eq!(rig.step().unwrap(), "check approve1");
    rig.give(Input::Checked("approve1".into(), Err("Unreadable.".into())));
    assert_eq!((rig.effects(), rig.results()), (vec!["send".into()], vec!["Unreadable."]));
}

#[test]
fn after_a_crash_only_an_idempotent_call_runs_again() {
    let mut rig = called(&["plain1", "idempotent2", "plain3", "serial4"]);
    rig.effects();
    rig.returns("plain3").effects();

    let mut rig = rig.after_a_crash();
    assert_eq!(rig.begin(Goal::Proceed).effects(), ["run idempotent2"]);
    assert_eq!(rig.returns("idempotent2").effects(), ["run serial4"]);
    rig.returns("serial4").effects();
    assert!(rig.results()[0].contains("outcome is unknown"));
    assert_eq!(rig.results()[1..], ["idempotent2", "plain3", "serial4"]);
}

#[test]
fn a_call_that_was_still_queued_when_its_turn_was_dropped_is_free_to_run() {
    let mut rig = called(&["plain1"]);
    rig.effects();
    rig.give(Input::CallEnded("plain1".into(), CallResult::NeverBegan)).machine.end();
    assert_eq!(rig.outputs(), ["store NotStarted"]);
    assert_eq!(rig.after_a_crash().begin(Goal::Proceed).effects(), ["run plain1"]);
}

#[test]
fn a_call_from_an_earlier_run_waits_for_its_source() {
    let slot = ToolDecl { key: "slot", kind: Kind::Dynamic, approve: true, ..agent().tools[0] };
    let mut rig = Rig::new(Declaration { tools: vec![slot].leak(), ..agent() });
    let tool = DynamicTool::new("found", "A tool.", r#"{"type":"object"}"#);
    let (up, down) = (
        || Input::Listed("slot", vec![Ok(vec![tool.clone()])]),
        || Input::Listed("slot", vec![Err("".into())]),
    );
    assert_eq!(rig.begin(Goal::Ask("Go.".into())).effects(), ["list slot"]);
    assert_eq!(rig.give(up()).effects(), ["send"]);
    rig.respond(calls(&["found1"])).effects();
    rig.change(Change::Approve { id: "found1".into(), input: None }).effects();

    let mut rig = rig.after_a_crash();
    assert_eq!(rig.begin(Goal::Proceed).effects(), ["list slot"]);
    assert_eq!(rig.give(down()).effects(), ["fail ToolUnavailable"]);
    let mut other = rig.after_a_crash();
    rig.begin(Goal::Proceed).effects();
    assert_eq!(rig.give(up()).effects(), ["run found1"]);

    // A cancellation that comes while the failure is being written is not lost.
    other.begin(Goal::Proceed).effects();
    assert_eq!(other.give(down()).step().unwrap(), "store Phase");
    assert_eq!(other.change(Change::Cancel).effects(), ["fail ToolUnavailable"]);
    assert_eq!(other.begin(Goal::Proceed).effects(), ["fail Cancelled"]);
}

#[test]
fn the_limit_of_rounds_lets_the_last_calls_run_and_starts_anew_with_proceed() {
    let mut rig = Rig::new(Declaration { max_rounds: Some(1), ..agent() });
    assert_eq!(rig.ask("Go.").respond(calls(&["plain1"])).effects(), ["run plain1"]);
    assert_eq!(rig.returns("plain1").effects(), ["fail RoundLimit"]);
    assert_eq!(rig.begin(Goal::Proceed).effects(), ["send"]);
}

#[test]
fn a_withdrawal_recalls_the_launched_calls_of_that_tool_once() {
    let mut rig = called(&["plain1", "plain2", "idempotent3"]);
    rig.effects();
    assert_eq!(rig.change(Change::Tool("serial", false)).effects(), [""; 0]);
    assert_eq!(rig.change(Change::Tool("plain", false)).effects(), ["recall plain1 plain2"]);
    rig.give(Input::CallEnded("plain2".into(), CallResult::NeverBegan));
    assert_eq!(rig.returns("plain1").returns("idempotent3").effects(), ["send"]);
    assert_eq!(rig.results()[0], "plain1");
    assert!(rig.results()[1].starts_with("The tool `plain` is not available."));
}
