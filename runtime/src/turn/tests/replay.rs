//! Whatever happens to a machine, its journal and its snapshot both open to its state.

use fastrand::Rng;

use super::rig::{Rig, aborted, agent, calls, measuring, response, says, status, tool, variant};
use crate::agent::declaration::{Compact, Declaration, Form, TextSlot, ToolDecl};
use crate::agent::instruction::Instruction;
use crate::agent::result::Later;
use crate::api::{Block, Response, StopReason};
use crate::journal::{Cursor, Replay};
use crate::state::{State, TurnOptions};
use crate::turn::{Attendance, CallResult, Change, Decision, Goal, Input, Lane, Review, Ruling};
use crate::wire::Failure;

const TOOLS: &[ToolDecl] = &[
    tool("plain"),
    ToolDecl { serial: true, outbound: true, ..tool("serial") },
    ToolDecl { approve: true, ..tool("approve") },
    ToolDecl { idempotent: true, untrusted: true, ..tool("idempotent") },
    ToolDecl { background: true, ..tool("background") },
    ToolDecl { background: true, idempotent: true, approve: true, ..tool("lasting") },
];
const TEXTS: &[TextSlot] =
    &[TextSlot { name: "rules", is_shared: true }, TextSlot { name: "date", is_shared: false }];

/// A rig, and what its machine is waiting for.
struct Walk {
    rig: Rig,
    rng: Rng,
    /// The outputs that have yet to be answered. A call is listed by its id.
    open: Vec<String>,
    is_running: bool,
    calls: usize,
}

impl Walk {
    fn step(&mut self) {
        match self.rng.u8(..8) {
            0 | 1 => self.change(),
            2 if self.is_running && self.rng.u8(..4) == 0 => self.drop_the_run(),
            3 if !self.is_running => self.begin(),
            _ if self.open.is_empty() => self.begin(),
            _ => {
                let output = self.open.swap_remove(self.rng.usize(..self.open.len()));
                self.answer(output);
            }
        }
        self.follow();
        assert!(!self.is_running || !self.open.is_empty(), "the run waits for nothing");
    }

    fn follow(&mut self) {
        for line in self.rig.effects() {
            match line.split_once(' ').unwrap_or((&line, "")) {
                ("run", ids) => self.open.extend(ids.split(' ').map(str::to_owned)),
                ("send" | "sleep" | "review" | "consult", _) => self.open.push(line),
                ("abort" | "interrupt", _) => {
                    self.abort();
                    self.follow();
                }
                ("check" | "recall" | "read" | "validate" | "hold", _) => {}
                _ => self.is_running = false,
            }
        }
    }

    fn begin(&mut self) {
        let goal = match self.rng.u8(..8) {
            0 => Goal::Compact(self.rng.bool().then(|| "dates".into())),
            1..4 => Goal::Proceed,
            _ => Goal::Ask("word ".repeat(self.rng.usize(1..200)).into()),
        };
        let (no_tools, max_rounds) = (self.rng.u8(..8) == 0, self.rng.bool().then_some(9));
        let options = TurnOptions { no_tools, format: None, max_rounds };
        self.rig.machine.begin(
            goal,
            options,
            Attendance { validates: self.rng.u8(..4) == 0, watches: self.rng.bool() },
        );
        self.is_running = true;
    }

    fn change(&mut self) {
        let id = self.rig.machine.pending().next().map(|(call, _)| call.id().to_owned());
        let change = match (self.rng.u8(..12), id) {
            (0..4, Some(id)) => Change::Approve { id, input: self.edit() },
            (7..10, Some(id)) => {
                Change::Supply { id, result: Ok("Late.".into()), at: self.rng.u64(..20) }
            }
            (9, _) => Change::Interrupt(["Stop.", ""][self.rng.usize(..2)].into()),
            (10, _) => Change::Model("claude-fable-5-2"),
            (11, _) => Change::UserId("7".into()),
            (4, Some(id)) => Change::Deny { id, why: "No.".into() },
            (0, _) => Change::Instruct("Be brief.".into()),
            (1, _) => Change::Remind("It is late.".into()),
            (2, _) => Change::Tool("plain", self.rng.bool()),
            (3, _) => Change::Compact,
            (4, _) if !self.is_running => Change::Retract,
            (5, _) if !self.is_running => Change::RetractInstructions,
            (6, _) => Change::Cancel,
            _ => Change::Steer("Also this.".into()),
        };
        self.rig.change(change);
    }

    fn edit(&mut self) -> Option<String> {
        self.rng.bool().then(|| r#"{"edited": true}"#.into())
    }

    fn ruling(&mut self, id: &str) -> Ruling {
        let decisions =
            [Decision::Allow, Decision::Ask("Sure?".into()), Decision::Deny("No.".into())];
        let decision = decisions.get(self.rng.usize(..6)).cloned().unwrap_or_default();
        Ruling { id: id.into(), decision, input: Ok(self.edit().unwrap_or("{}".into())) }
    }

    fn answer(&mut self, output: String) {
        let input = match &*output {
            "sleep" => Input::Timer,
            "review" => Input::Reviewed(match self.rng.u8(..8) {
                0 => Review::Revise(Instruction::trusted("Again.")),
                1 => Review::Reject("No.".into()),
                _ => Review::Accept,
            }),
            _ if output.starts_with("consult ") => {
                Input::Ruled(output.split(' ').skip(1).map(|id| self.ruling(id)).collect())
            }
            "send" => Input::Response(Lane::Foreground, self.response()),
            "send aside" => Input::Response(Lane::Background, self.response()),
            _ if self.rng.u8(..4) == 0 => {
                Input::CallEnded(output, CallResult::Later(Later::new().note("job"), Some(10)))
            }
            _ => Input::CallEnded(output, CallResult::Returned(Ok("Done.".into()))),
        };
        self.rig.give(input);
    }

    fn response(&mut self) -> Result<Box<Response>, Failure> {
        let text = || vec![Block::from_text("Text.")];
        let got = match self.rng.u8(..16) {
            0 => {
                return Err(Failure { error: status(529, ""), partial: None, is_collected: false });
            }
            1 => {
                return Err(Failure { error: status(400, ""), partial: None, is_collected: false });
            }
            2 => response(StopReason::Refusal, text()),
            3 => response(StopReason::PauseTurn, text()),
            4 => response(StopReason::MaxTokens, text()),
            5 => response(StopReason::EndTurn, vec![]),
            6..10 => {
                self.calls += 1;
                let ids = TOOLS.iter().map(|tool| format!("{}{}", tool.key, self.calls));
                let mut ids: Vec<String> = ids.collect();
                self.rng.shuffle(&mut ids);
                calls(&[&ids[0], &ids[1]])
            }
            10 => {
                self.calls += 1;
                calls(&[&format!("wait{}", self.calls)])
            }
            _ => says("Done."),
        };
        Ok(Box::new(measuring(self.rng.u64(..1500), got)))
    }

    /// Answers all but the request in the background, as the driver does.
    fn abort(&mut self) {
        for output in self.open.extract_if(.., |output| output != "send aside") {
            let ending =
                if self.rng.bool() { CallResult::Interrupted } else { CallResult::NeverBegan };
            match &*output {
                "sleep" | "review" => {}
                _ if output.starts_with("consult ") => {}
                "send" => _ = self.rig.fail(aborted()),
                _ => _ = self.rig.give(Input::CallEnded(output, ending)),
            }
        }
    }

    fn drop_the_run(&mut self) {
        self.abort();
        self.rig.machine.end();
        self.is_running = false;
    }
}

/// All that a session would go on with: its status, its next request, and its forks' settings.
fn outlook(rig: &Rig) -> String {
    let (machine, state) = (&rig.machine, rig.machine.state());
    let unread = machine.branch(state.clone(), None);
    let request = unread
        .next_request()
        .map(|request| (request.betas, String::from_utf8(request.members.concat())));
    let forks = (0..=state.history.position().turns).map(|turn| {
        state.fork_at(turn).map(|fork| (fork.controls, fork.instructions, fork.history.len()))
    });
    let State { options, turned_down, undelivered, summary, thread, usage, loop_state, .. } = state;
    let rest = (
        options,
        turned_down,
        undelivered,
        summary,
        thread,
        usage,
        loop_state,
        state.is_tainted(),
        state.last_answer(),
    );
    format!(
        "{:?}",
        (
            crate::Status::of(machine.state(), &[]),
            request,
            Vec::from_iter(forks),
            Vec::from_iter(state.calls.each()),
            rest
        )
    )
}

#[test]
fn the_journal_and_the_snapshot_open_to_the_live_state() {
    let mut seen = std::collections::BTreeSet::new();
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let (keep, background, threads) = (rng.u32(..3), rng.bool(), rng.bool());
        let compact =
            Compact { form: Form::Client, at: Some(1000), keep, instructions: None, background };
        let (compact, has_hooks, tools, texts) = (Some(compact), rng.bool(), TOOLS, TEXTS);
        let max_parallel_calls = rng.bool().then_some(1);
        let rig = Rig::new(Declaration {
            max_parallel_calls,
            compact,
            threads,
            has_hooks,
            tools,
            texts,
            ..agent()
        });
        let mut walk = Walk { rig, rng, open: Vec::new(), is_running: false, calls: 0 };
        let (mut cursor, mut records) = (Cursor::default(), Vec::new());
        for step in 0..60 {
            walk.step();
            for fact in walk.rig.journal.drain(..) {
                cursor.write(&fact, &mut records).unwrap();
                seen.insert(variant(&fact));
            }
            if step % 5 != 4 {
                continue;
            }
            let mut replay = Replay::default();
            records.iter().for_each(|record| replay.take(record).unwrap());
            let (live, replayed) = (walk.rig.machine.state(), replay.finish(0).state);
            let facts = |state: &State| format!("{:?}", state.facts());
            assert_eq!(facts(&replayed), facts(live), "seed {seed}, step {step}");
            let copy = walk.rig.opened_from(live.facts());
            assert_eq!(outlook(&copy), outlook(&walk.rig), "seed {seed}, step {step}");
        }
    }
    for name in [
        "Approved",
        "NotStarted",
        "Summarized",
        "Thread",
        "TurnedDown",
        "Options",
        "Terms",
        "Awaited",
        "Tainted",
        "Detached",
        "Asked",
    ] {
        assert!(seen.contains(name), "no walk stored `{name}`");
    }
}
