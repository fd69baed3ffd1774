//! Entry points for the targets in `fuzz/`: the parsers and the loop behind them, without I/O.
//! They panic where an invariant fails.

use std::sync::Arc;

use sse_core::{SseDecoder, SseEvent};

use crate::journal::{Cursor, Replay, records_of};
use crate::session::declared::Declared;
use crate::turn::{Action, Goal, Machine, Options, Plan, Response, State};
use crate::wire::{Abilities, Flow, Fold, Request, ThinkingDisplay};

const ABILITIES: Abilities =
    Abilities { server_fallback: false, threads: false, cache_diagnostics: true };

/// Whatever streams a server sends, each later request is valid JSON, and the session's journal
/// opens to the same transcript.
pub fn stream<A: Declared>(agent: &A, mut bytes: &[u8]) {
    let mut machine = machine(agent, State::default());
    machine.unsaved = Some(Vec::new());
    let mut decoder = SseDecoder::new();
    while !bytes.is_empty() {
        let before = bytes.len();
        turn(&mut machine, Goal::Ask("Hello.".into()), true, || {
            let mut fold = Fold::new(Some(ThinkingDisplay::Thinking));
            while let SseEvent::Message(event) = decoder.next(&mut bytes)?.ok()? {
                if fold.event(&event.event, &event.data).ok()? == Flow::Complete {
                    return Some(fold.answer());
                }
            }
            None
        });
        if bytes.len() == before {
            break;
        }
    }

    let mut replay = Replay::default();
    let (mut cursor, mut records) = (Cursor::default(), Vec::new());
    machine.unsaved.iter().flatten().for_each(|fact| cursor.write(fact, &mut records).unwrap());
    records.iter().for_each(|record| replay.take(record).unwrap());
    let json = |state: &State| format!("{:?}", crate::Transcript(&state.history));
    assert_eq!(json(&replay.finish(0).state), json(&machine.state));
}

/// Whatever file opens as a journal can be forked, stored again, compacted and continued.
pub fn journal<A: Declared>(agent: &A, bytes: &[u8]) {
    let mut replay = Replay::with_past();
    if records_of(bytes).iter().try_for_each(|record| replay.take(record)).is_err() {
        return;
    }
    let state = replay.finish(0).state;
    state
        .fork_at(1)
        .unwrap_or_else(|| state.fork())
        .facts()
        .iter()
        .for_each(|fact| _ = Cursor::default().write(fact, &mut Vec::new()));
    let mut machine = machine(agent, state);
    for goal in [Goal::Proceed, Goal::Compact, Goal::Ask("Hello.".into())] {
        turn(&mut machine, goal, false, || None);
    }
    machine.retract();
}

/// Whatever a capture holds, it is refused or reported on, with no control character in the report.
#[cfg(feature = "cli")]
pub fn check(bytes: &[u8]) {
    let mut checker = crate::cli::check::Checker::default();
    let _ = checker.read("capture", bytes);
    let (text, json) = (checker.report.text(), checker.report.json());
    serde_json::from_str::<serde::de::IgnoredAny>(&json).unwrap();
    assert!(!(text + &json).contains(|it: char| it.is_control() && it != '\n'));
}

fn machine<A: Declared>(agent: &A, state: State) -> Machine {
    Machine::new(Arc::new(Plan::new(A::DECLARATION, &|key| agent.__signature(key))), state, true)
}

/// With `strict`, requests must also be free of what the API's parser refuses in a string.
fn turn(
    machine: &mut Machine,
    goal: Goal,
    strict: bool,
    mut answer: impl FnMut() -> Option<Response>,
) {
    machine.begin(goal, Options::default());
    loop {
        match machine.next() {
            Action::Request(draft) => {
                let members = Request::new(machine, &draft, ABILITIES).members.concat();
                let body = format!(r#"{{"model":""{}"#, str::from_utf8(&members).unwrap());
                serde_json::from_str::<serde::de::IgnoredAny>(&body).unwrap();
                assert!(!strict || crate::json::mend(&body) == body);
                let Some(answer) = answer() else { break };
                machine.answered(*draft, answer);
            }
            Action::Run(launches) => launches.iter().for_each(|launch| {
                machine.launched(launch);
                machine.finished(&launch.id, Ok(launch.input.as_str().into()));
            }),
            _ => break,
        }
    }
    machine.end();
}
