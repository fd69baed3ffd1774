//! Entry points for the targets in `fuzz/`: the parsers and the loop behind them, without I/O.
//! They panic where an invariant fails.

use std::sync::Arc;

use sse_core::{SseDecoder, SseEvent};

use crate::api::Response;
use crate::journal::{Cursor, Replay, records_of};
use crate::model::Service;
use crate::session::Declared;
use crate::state::{Fact, State, TurnOptions};
use crate::turn::{Attendance, CallResult, Change, Goal, Input, Machine, Output};
use crate::wire::{Flow, Fold, Retries, ThinkingDisplay};

/// Whatever streams a server sends, each later request is valid JSON, and the session's journal
/// opens to the same transcript.
pub fn stream<A: Declared>(agent: &A, mut bytes: &[u8]) {
    let mut machine = machine(agent, State::default());
    let mut facts = Vec::new();
    let mut decoder = SseDecoder::new();
    while !bytes.is_empty() {
        let before = bytes.len();
        facts.extend(turn(&mut machine, Goal::Ask("Hello.".into()), true, || {
            let mut fold = Fold::new(Some(ThinkingDisplay::Thinking));
            while let SseEvent::Message(event) = decoder.next(&mut bytes)?.ok()? {
                if fold.event(&event.event, &event.data).ok()? == Flow::Complete {
                    return Some(fold.response());
                }
            }
            None
        }));
        if bytes.len() == before {
            break;
        }
    }

    let mut replay = Replay::default();
    let (mut cursor, mut records) = (Cursor::default(), Vec::new());
    facts.iter().for_each(|fact| cursor.write(fact, &mut records).unwrap());
    records.iter().for_each(|record| replay.take(record).unwrap());
    let json = |state: &State| format!("{:?}", crate::Transcript(&state.history));
    assert_eq!(json(&replay.finish(0).state), json(machine.state()));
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
    for goal in [Goal::Proceed, Goal::Compact(None), Goal::Ask("Hello.".into())] {
        turn(&mut machine, goal, false, || None);
    }
    machine.handle(Input::Change(Change::Retract));
}

fn machine<A: Declared>(agent: &A, state: State) -> Machine {
    let service = Service { client_side_fallback: true, ..Service::default() };
    let plan = crate::session::plan(A::DECLARATION, agent, service);
    let mut machine = Machine::new(Arc::new(plan), Retries::default()).branch(state, None);
    machine.make_durable();
    machine
}

/// Returns the facts to store. With `strict`, requests must also be free of what the API's parser
/// refuses in a string.
fn turn(
    machine: &mut Machine,
    goal: Goal,
    strict: bool,
    mut respond: impl FnMut() -> Option<Response>,
) -> Vec<Fact> {
    let mut stored = Vec::new();
    machine.begin(goal, TurnOptions::default(), Attendance { validates: false, watches: true });
    while let Some(output) = machine.poll() {
        match output {
            Output::Store(facts) => {
                stored.extend(facts);
                machine.handle(Input::Stored(Ok(())));
            }
            Output::Send(lane, request) => {
                let members = request.members.concat();
                let body = format!(r#"{{"model":""{}"#, str::from_utf8(&members).unwrap());
                serde_json::from_str::<serde::de::IgnoredAny>(&body).unwrap();
                assert!(!strict || crate::json::mend(&body) == body);
                let Some(response) = respond() else { break };
                machine.handle(Input::Response(lane, Ok(Box::new(response))));
            }
            Output::Check(calls) => {
                calls.into_iter().for_each(|call| machine.handle(Input::Checked(call.id, Ok(()))))
            }
            Output::Run(calls) => calls.into_iter().for_each(|call| {
                machine
                    .handle(Input::CallEnded(call.id, CallResult::Returned(Ok(call.input.into()))));
            }),
            _ => {}
        }
    }
    machine.end();
    stored
}
