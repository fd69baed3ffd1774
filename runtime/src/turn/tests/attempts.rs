//! One request, through its retries, its thread and its fallbacks.

use super::rig::{Rig, agent, response, says, status};
use crate::agent::declaration::{Declaration, Fallback};
use crate::api::StopReason;
use crate::model::Model;
use crate::turn::{Change, Goal, Input, Lane};
use crate::wire::{Delta, Failure};

fn piece() -> Input {
    Input::Delta(Delta::Text("Half".into()))
}

#[test]
fn a_request_is_repeated_unchanged_until_its_retries_are_used_up() {
    let mut rig = Rig::new(agent());
    let first = rig.ask("Go.").sent.clone();
    rig.change(Change::Instruct("Late.".into())).outputs();
    for _ in 0..2 {
        assert_eq!(rig.fail(status(529, "")).outputs(), ["show Retrying", "sleep"]);
        assert_eq!(rig.give(Input::Timer).outputs(), ["send"]);
        assert_eq!(rig.sent, first);
    }
    assert_eq!(rig.fail(status(529, "")).outputs(), ["store Phase", "fail Server"]);
}

#[test]
fn input_is_given_up_only_where_it_would_be_turned_down_again() {
    let cases = [
        (401, "store Phase", "fail Auth"),
        (404, "store Phase", "fail NotFound"),
        (400, "store TurnedDown InputDropped Phase", "fail Rejected"),
        (413, "store TurnedDown InputDropped Phase", "fail TooLarge"),
    ];
    for (code, stored, ending) in cases {
        assert_eq!(Rig::new(agent()).ask("Go.").fail(status(code, "")).outputs(), [stored, ending]);
    }
}

#[test]
fn a_reply_that_breaks_off_is_billed_and_taken_back_ahead_of_the_next() {
    let mut rig = Rig::new(agent());
    assert_eq!(rig.ask("Go.").give(piece()).outputs(), ["show ReplyStarted", "show Text"]);
    let broken = Failure {
        error: status(529, ""),
        partial: Some(Box::new(says("Half"))),
        is_collected: false,
    };
    rig.give(Input::Response(Lane::Foreground, Err(broken)));
    assert_eq!(rig.outputs(), ["store Spent", "show Discard", "show Retrying", "sleep"]);
    rig.give(Input::Timer).outputs();
    assert_eq!(rig.give(piece()).outputs(), ["show ReplyStarted", "show Text"]);
}

#[test]
fn a_retry_does_not_pass_the_cap() {
    let mut rig = Rig::new(agent());
    rig.change(Change::CostCap(Some(1))).ask("Go.");
    let broken = Failure {
        error: status(529, ""),
        partial: Some(Box::new(says("Half"))),
        is_collected: false,
    };
    rig.give(Input::Response(Lane::Foreground, Err(broken))).effects();
    assert_eq!(rig.give(Input::Timer).effects(), ["fail CostLimit"]);
}

#[test]
fn a_cancellation_ends_the_wait_for_a_retry() {
    let mut rig = Rig::new(agent());
    rig.ask("Go.").fail(status(429, "")).effects();
    assert_eq!(rig.change(Change::Cancel).effects(), ["abort", "fail Cancelled"]);
}

#[test]
fn a_lost_thread_is_made_anew_at_once_and_takes_back_nothing_of_the_new_reply() {
    let mut rig = Rig::new(Declaration { threads: true, ..agent() });
    rig.ask("One.").respond(says("Done.")).effects();
    assert_eq!(rig.after_a_crash().ask("Two.").sent["thread"]["type"], "continue");

    assert_eq!(rig.ask("Two.").fail(status(404, "thread_not_found")).outputs(), ["send"]);
    assert_eq!(rig.sent["thread"]["type"], "create");
    assert_eq!(rig.give(piece()).outputs(), ["show ReplyStarted", "show Text"]);
    let ending = rig.respond(says("Half")).outputs();
    assert_eq!(ending, ["store Spent Sealed Phase Thread", "reply Half"]);
}

#[test]
fn a_thread_is_not_continued_after_a_crash_in_the_middle_of_a_turn() {
    let mut rig = Rig::new(Declaration { threads: true, ..agent() });
    rig.ask("One.").respond(says("Done.")).effects();
    let mut rig = rig.ask("Two.").after_a_crash();
    rig.begin(Goal::Proceed).effects();
    assert_eq!(rig.sent["thread"]["type"], "create");
}

#[test]
fn a_fallback_has_retries_of_its_own_and_its_failure_keeps_the_input() {
    let other = vec![Model::find("claude-opus-5").unwrap()].leak();
    let mut rig = Rig::new(Declaration { fallback: Fallback::To(other), ..agent() });
    rig.ask("Go.").fail(status(529, "")).effects();
    rig.give(Input::Timer).effects();
    let refused = rig.respond(response(StopReason::Refusal, vec![])).outputs();
    assert_eq!(refused, ["store Spent", "show Refused", "send"]);
    for _ in 0..2 {
        assert_eq!(rig.fail(status(529, "")).effects(), ["sleep"]);
        rig.give(Input::Timer).effects();
    }
    assert_eq!(rig.fail(status(529, "")).outputs(), ["store Phase", "fail Server"]);
}
