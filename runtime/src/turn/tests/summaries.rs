//! When a summary is asked for, and when it takes effect.

use super::rig::{Rig, agent, calls, measuring, says, status};
use crate::agent::declaration::{Compact, Declaration, Form};
use crate::turn::{Change, Goal, Input, Lane};

/// A session whose next turn finds the context due for a summary.
fn due(background: bool) -> Rig {
    let compact =
        Compact { form: Form::Client, at: Some(1000), keep: 0, instructions: None, background };
    let mut rig = Rig::new(Declaration { compact: Some(compact), ..agent() });
    rig.ask(&"long ".repeat(800)).respond(says("One.")).effects();
    rig.ask("Two.").respond(measuring(1000, says("Two."))).effects();
    rig
}

/// Such a session, one turn after it has asked for a summary in the background.
fn summarizing() -> Rig {
    let mut rig = due(true);
    assert_eq!(rig.begin(Goal::Ask("Three.".into())).effects(), ["send aside", "send"]);
    rig.respond(measuring(1100, says("Three."))).effects();
    rig
}

fn gist() -> Input {
    Input::Response(Lane::Background, Ok(Box::new(says("The gist."))))
}

fn is_summarized(rig: &Rig) -> bool {
    rig.sent.to_string().contains("The gist.")
}

#[test]
fn a_summary_comes_ahead_of_the_request_and_is_not_shown() {
    let mut rig = due(false);
    let outputs = rig.ask("Three.").respond(says("The gist.")).outputs();
    assert_eq!(outputs[1..], ["show Compacted", "send"]);
    assert!(is_summarized(&rig) && !rig.sent.to_string().contains("long"));
}

#[test]
fn after_a_failure_the_turn_goes_on_and_the_next_does_not_try_again() {
    let mut rig = due(false);
    let outputs = rig.ask("Three.").fail(status(401, "")).outputs();
    assert_eq!(outputs[1..], ["show CompactionFailed", "send"]);
    rig.respond(measuring(1100, says("Three."))).effects();
    let mut rig = rig.after_a_crash();
    assert_eq!(rig.ask("Four.").respond(says("Four.")).effects(), ["reply Four."]);
}

#[test]
fn a_summary_that_is_asked_for_inside_a_round_waits_for_the_results() {
    let mut rig = Rig::new(agent());
    rig.ask("Go.").respond(calls(&["plain1"])).effects();
    assert_eq!(rig.change(Change::Compact).effects(), [""; 0]);
    assert_eq!(rig.returns("plain1").effects(), ["send"]);
    assert!(rig.results() == ["plain1"] && rig.sent.to_string().contains("Summarize"));
}

#[test]
fn one_from_the_background_takes_effect_at_the_same_request_whenever_it_arrives() {
    let mut requests = Vec::new();
    for arrives in 0..4 {
        let mut rig = summarizing();
        for turn in 0..3 {
            if turn == arrives {
                assert_eq!(rig.give(gist()).outputs(), ["store InRun Spent Summarized"]);
                rig = rig.after_a_crash();
            }
            rig.ask("More.").respond(measuring(1200, says("More."))).effects();
            assert!(!is_summarized(&rig));
        }
        rig.begin(Goal::Ask("Last.".into()));
        if arrives == 3 {
            assert_eq!(rig.effects(), [""; 0], "the turn waits for it");
            rig.give(gist());
        }
        assert_eq!(rig.effects(), ["send"]);
        assert!(is_summarized(&rig));
        requests.push(rig.sent);
    }
    assert!(requests.iter().all(|request| *request == requests[0]));
}

#[test]
fn it_takes_effect_sooner_once_half_of_the_room_is_used() {
    let mut rig = summarizing();
    let window = u64::from(agent().model.context_window);
    rig.give(gist()).ask("More.").respond(measuring(window * 3 / 4, says("More."))).effects();
    assert!(is_summarized(rig.ask("Last.")));
}

#[test]
fn compacting_by_hand_waits_for_it_and_asks_for_no_second() {
    let mut rig = summarizing();
    assert_eq!(rig.begin(Goal::Compact(None)).effects(), [""; 0]);
    assert_eq!(rig.give(gist()).effects(), ["compacted true"]);
}

#[test]
fn one_that_a_crash_has_lost_is_asked_for_again() {
    let mut rig = summarizing().after_a_crash();
    assert_eq!(rig.begin(Goal::Ask("More.".into())).effects(), ["send aside", "send"]);
}
