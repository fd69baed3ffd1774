//! Each stop reason, with each kind of content, at each position.

use std::sync::Arc;

use super::rig::{Rig, agent, calls, response};
use crate::api::{Block, Response, StopReason};
use crate::turn::catalog::Catalog;
use crate::turn::judge::{Ending, Setback, Verdict, judge};
use crate::turn::request;
use crate::wire::Purpose;

/// `stop reason: no content | text | a call | text behind a call | an open server call | a summary`.
///
/// A reply that is kept shows what comes next, then `!` if it is the turn's answer, `$` if a limit
/// ends the turn, and `v` if its calls must not run. One that is left out shows why, in lower case.
const AFTER_INPUT: &str = "
end_turn:      Rest! | Rest! | Calls | Calls | Paused | Rest!
stop_sequence: Rest! | Rest! | Calls | Calls | Paused | Rest!
tool_use:      unusable | Rest! | Calls | Calls | Paused | Rest!
pause_turn:    unusable | Paused | Calls | Calls | Paused | Paused
compaction:    nosummary | nosummary | nosummary | nosummary | nosummary | Interrupted
max_tokens:    Cut$ | Cut$ | cutcall | Calls$v | cutcall | Cut$
model_context_window_exceeded: Cut$ | Cut$ | cutcall | Calls$v | cutcall | Cut$
refusal:       refused | refused | refused | refused | refused | refused
schema_enforcement_failed: schema | schema | schema | schema | schema | schema
something_new: unusable | unusable | unusable | unusable | unusable | unusable
";

/// The same, where the last reply has left a call of the server's open and this one has no result.
const IN_A_SERVER_CALL: &str = "
end_turn:      servercallopen | Paused | Calls | Calls | Paused | Paused
stop_sequence: servercallopen | Paused | Calls | Calls | Paused | Paused
tool_use:      servercallopen | Paused | Calls | Calls | Paused | Paused
pause_turn:    servercallopen | Paused | Calls | Calls | Paused | Paused
compaction:    nosummary | nosummary | nosummary | nosummary | nosummary | Interrupted
max_tokens:    servercallopen | Paused$ | cutcall | Calls$v | cutcall | Paused$
model_context_window_exceeded: servercallopen | Paused$ | cutcall | Calls$v | cutcall | Paused$
refusal:       refused | refused | refused | refused | refused | refused
schema_enforcement_failed: schema | schema | schema | schema | schema | schema
something_new: unusable | unusable | unusable | unusable | unusable | unusable
";

fn server_call(id: &str) -> Block {
    Block::new(format!(
        r#"{{"type":"server_tool_use","id":"{id}","name":"web_search","input":{{}}}}"#
    ))
}

fn contents() -> [Vec<Block>; 6] {
    let (text, call) = (Block::from_text("Text."), calls(&["plain9"]).blocks.remove(0));
    let summary = Block::new(r#"{"type":"compaction","content":"The gist."}"#);
    [
        vec![],
        vec![text.clone()],
        vec![call.clone()],
        vec![call, text],
        vec![server_call("second")],
        vec![summary],
    ]
}

fn verdict(rig: &Rig, got: &Response) -> Verdict {
    let (plan, state) = (&rig.plan, rig.machine.state());
    let catalog = Catalog::new(Arc::clone(plan), state);
    judge(state, &request::next(plan, state, &catalog, Purpose::Turn, true), got)
}

fn cell(verdict: Verdict) -> String {
    match verdict {
        Verdict::Seal(kept) => {
            let ending = match kept.ending {
                Ending::Continues => "",
                Ending::Finished(_) => "!",
                Ending::Fails(_) => "$",
            };
            let void = if kept.seal.void.is_empty() { "" } else { "v" };
            format!("{:?}{ending}{void}", kept.seal.position.next)
        }
        Verdict::Again(Setback::NoSummary) => "nosummary".into(),
        Verdict::Again(Setback::SchemaFailed(_)) => "schema".into(),
        Verdict::Refused => "refused".into(),
        Verdict::Discard(flaw, _) => format!("{flaw:?}").to_lowercase(),
    }
}

#[track_caller]
fn assert_table(rig: &Rig, table: &str) {
    for (stop, expected) in table.lines().filter_map(|line| line.split_once(':')) {
        let cells = contents().map(|it| cell(verdict(rig, &response(StopReason::parse(stop), it))));
        assert_eq!(cells.join(" | "), expected.trim(), "{stop}");
    }
}

fn paused_behind(block: Block) -> Rig {
    let mut rig = Rig::new(agent());
    let paused = response(StopReason::PauseTurn, vec![block]);
    assert_eq!(rig.ask("Go.").respond(paused).effects(), ["send"]);
    rig
}

#[test]
fn behind_input_results_or_a_pause() {
    let mut rig = Rig::new(agent());
    assert_table(rig.ask("Go."), AFTER_INPUT);
    rig.respond(calls(&["plain1"])).effects();
    rig.returns("plain1").effects();
    assert_table(&rig, AFTER_INPUT);
    assert_table(&paused_behind(Block::from_text("So far.")), AFTER_INPUT);
}

#[test]
fn inside_a_call_of_the_servers() {
    assert_table(&paused_behind(server_call("first")), IN_A_SERVER_CALL);
}

#[test]
fn the_result_of_that_call_lets_the_turn_end_with_all_its_parts() {
    let result = r#"{"type":"web_search_tool_result","tool_use_id":"first","content":[]}"#;
    let got = response(StopReason::EndTurn, vec![Block::new(result), Block::from_text("Found.")]);
    let Verdict::Seal(kept) = verdict(&paused_behind(server_call("first")), &got) else {
        panic!("it is kept");
    };
    let Ending::Finished(answer) = kept.ending else { panic!("it is the answer") };
    assert_eq!(answer, [&[server_call("first")], &got.blocks[..]].concat());
}

#[test]
fn calls_without_distinct_ids_are_unusable() {
    let mut rig = Rig::new(agent());
    rig.ask("Go.");
    assert_eq!(cell(verdict(&rig, &calls(&["plain1", "plain1"]))), "unusable");
}
